---
__cuda_toolchain_own_overrides:
  source: "{{ cuda_toolchain_source }}"
  toolkit: "{{ cuda_toolchain_toolkit }}"
  host_compiler: "{{ cuda_toolchain_host_compiler }}"
  architectures: "{{ cuda_toolchain_architectures }}"
  cuda_flags: "{{ cuda_toolchain_cuda_flags }}"
  key_fingerprint: "{{ gpufleet_nvidia_key_fingerprint | default('auto') }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
# The entry point for_build takes these two as arguments.
__cuda_toolchain_overrides: "{{ cuda_toolchain_build_overrides | default(__cuda_toolchain_own_overrides) }}"
__cuda_toolchain_order: "{{ cuda_toolchain_build_order | default(none) }}"

__cuda_toolchain_toolkit: "{{ __cuda_toolchain_next.plan.toolkit }}"
__cuda_toolchain_repository: "{{ __cuda_toolchain_toolkit.repository }}"
__cuda_toolchain_records: "{{ lookup('gpufleet.lab._path', 'CUDA_PACKAGES') }}"
__cuda_toolchain_package_names: cuda-|cccl-|libcublas|libnvvm|libnvptxcompiler|libnccl
