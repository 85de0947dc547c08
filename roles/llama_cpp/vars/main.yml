---
__llama_cpp_user: gpufleet-build
__llama_cpp_prefix: "{{ lookup('gpufleet.lab._path', 'BUILDS') }}"
__llama_cpp_work_dir: "{{ lookup('gpufleet.lab._path', 'BUILD_WORK') }}"
__llama_cpp_downloads: "{{ __llama_cpp_work_dir }}/downloads"

# The tasks run once for the main build, and then once for each of llama_cpp_builds.
__llama_cpp_label: "{{ __llama_cpp_named | default('') }}"
__llama_cpp_main:
  patches: "{{ llama_cpp_patches }}"
  targets: "{{ llama_cpp_targets }}"
  cmake_options: "{{ llama_cpp_cmake_options }}"
__llama_cpp_plain: {patches: [], targets: [llama-server], cmake_options: {}}
__llama_cpp_asked: "{{ __llama_cpp_plain | combine(llama_cpp_builds[__llama_cpp_named]) if __llama_cpp_named is defined else __llama_cpp_main }}"

__llama_cpp_tools:
  cmake: true
  ninja: true
  g++: "{{ not cuda_toolchain_result.toolkit }}"
  ccache: "{{ llama_cpp_ccache | bool }}"
  git: "{{ __llama_cpp_source.fetch == 'git' }}"
  patch: "{{ __llama_cpp_asked.patches | length > 0 }}"
__llama_cpp_needed: "{{ __llama_cpp_tools | dict2items | selectattr('value') | map(attribute='key') }}"
__llama_cpp_present: "{{ ansible_facts.gpu.tools | dict2items | selectattr('value') | map(attribute='key') }}"
# A host that has every tool is not asked to reach a package mirror.
__llama_cpp_packages: >-
  {{ (__llama_cpp_needed | reject('in', __llama_cpp_present) | list)
     + (['python3-pip'] if __llama_cpp_source.fetch == 'pypi' or llama_cpp_nccl | bool else [])
     + (['libssl-dev'] if llama_cpp_openssl | bool else []) }}

__llama_cpp_source: "{{ __llama_cpp_surveyed.source }}"
__llama_cpp_arguments: "{{ __llama_cpp_options | combine(__llama_cpp_surveyed.for_rpc, __llama_cpp_surveyed.as_read) }}"
__llama_cpp_options:
  patches: "{{ __llama_cpp_asked.patches }}"
  targets: "{{ __llama_cpp_asked.targets }}"
  cpu: "{{ llama_cpp_cpu }}"
  nccl: "{{ llama_cpp_nccl }}"
  openssl: "{{ llama_cpp_openssl }}"
  keep_conversations: "{{ llama_cpp_keep_conversations }}"
  web_ui: "{{ llama_cpp_web_ui }}"
  cmake_options: "{{ __llama_cpp_asked.cmake_options }}"
  jobs: "{{ llama_cpp_jobs }}"
  ccache: "{{ llama_cpp_ccache }}"
  timeout: "{{ llama_cpp_timeout }}"
  prefix: "{{ __llama_cpp_prefix }}"
  work_dir: "{{ __llama_cpp_work_dir }}"
  user: "{{ __llama_cpp_user }}"
__llama_cpp_cache_pairs: "{{ hostvars | gpufleet.lab._cache_pairs(llama_server_instances | default({})) }}"

__llama_cpp_overrides: "{{ cuda_toolchain_used_overrides | default(__llama_cpp_inventory_overrides) }}"
__llama_cpp_inventory_overrides:
  source: "{{ cuda_toolchain_source | default('auto') }}"
  toolkit: "{{ cuda_toolchain_toolkit | default('auto') }}"
  host_compiler: "{{ cuda_toolchain_host_compiler | default('auto') }}"
  architectures: "{{ cuda_toolchain_architectures | default([]) }}"
  cuda_flags: "{{ cuda_toolchain_cuda_flags | default([]) }}"
  key_fingerprint: "{{ gpufleet_nvidia_key_fingerprint | default('auto') }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"

__llama_cpp_builder: "{{ llama_cpp_build_host or inventory_hostname }}"
__llama_cpp_elsewhere: "{{ __llama_cpp_builder != inventory_hostname }}"
__llama_cpp_order_arguments:
  toolchain: "{{ cuda_toolchain_result }}"
  runs_on: "{{ __llama_cpp_plan.order }}"
  # A build for other hosts is kept apart from the build host's own, which are pruned by other rules.
  prefix: "{{ __llama_cpp_work_dir ~ '/outgoing' if __llama_cpp_elsewhere else __llama_cpp_prefix }}"
  # A build host may lack the driver's library or the CPU's instructions. Each receiver starts the program.
  prove_start: "{{ not __llama_cpp_elsewhere }}"
# On a bare host the compiler's version, and with it the fingerprint, is known only after prepare.yml.
__llama_cpp_made: "{{ __llama_cpp_compiled.fingerprint | default(__llama_cpp_wanted.fingerprint) }}"
__llama_cpp_name: "{{ __llama_cpp_plan.build if __llama_cpp_plan.origin == 'own' else __llama_cpp_received.fingerprint }}"
__llama_cpp_path: "{{ __llama_cpp_prefix }}/builds/{{ __llama_cpp_name }}"
