---
__cuda_toolchain_overrides:
  source: "{{ cuda_toolchain_source }}"
  toolkit: "{{ cuda_toolchain_toolkit }}"
  host_compiler: "{{ cuda_toolchain_host_compiler }}"
  architectures: "{{ cuda_toolchain_architectures }}"
  cuda_flags: "{{ cuda_toolchain_cuda_flags }}"
  key_fingerprint: "{{ cuda_toolchain_nvidia_key_fingerprint }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"

__cuda_toolchain_toolkit: "{{ __cuda_toolchain_next.plan.toolkit }}"
__cuda_toolchain_repository: "{{ __cuda_toolchain_toolkit.repository }}"
__cuda_toolchain_url: "{{ cuda_toolchain_nvidia_url.rstrip('/') }}/{{ __cuda_toolchain_repository.path }}"

# All that may come from NVIDIA's repository. A list of what is allowed cannot miss a renamed driver package.
__cuda_toolchain_allowed: [cuda-*, cccl-*, libcublas*, libnvvm*, libnvptxcompiler*, libnccl*]
__cuda_toolchain_forbidden: [cuda-drivers*, cuda-compat*, cuda-runtime*, cuda-keyring]

__cuda_toolchain_files:
  key: /usr/share/keyrings/gpufleet-cuda.asc
  apt_pin: /etc/apt/preferences.d/gpufleet-cuda
  apt_source: /etc/apt/sources.list.d/gpufleet-cuda.sources
  dnf_source: /etc/yum.repos.d/gpufleet-cuda.repo
__cuda_toolchain_records: /var/lib/gpufleet/cuda-packages
__cuda_toolchain_conda_root: /opt/gpufleet/cuda
