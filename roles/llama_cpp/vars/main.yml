---
__llama_cpp_user: gpufleet-build
__llama_cpp_prefix: /opt/gpufleet/llama.cpp
__llama_cpp_work_dir: /var/cache/gpufleet/llama.cpp
__llama_cpp_downloads: "{{ __llama_cpp_work_dir }}/downloads"

__llama_cpp_tools:
  cmake: true
  ninja: true
  g++: "{{ not cuda_toolchain_result.toolkit }}"
  ccache: "{{ llama_cpp_ccache | bool }}"
  git: "{{ __llama_cpp_source.fetch == 'git' }}"
  patch: "{{ llama_cpp_patches | length > 0 }}"
__llama_cpp_needed: "{{ __llama_cpp_tools | dict2items | selectattr('value') | map(attribute='key') }}"
__llama_cpp_present: "{{ ansible_facts.gpu.tools | dict2items | selectattr('value') | map(attribute='key') }}"
# A host that has every tool is not asked to reach a package mirror.
__llama_cpp_packages: >-
  {{ (__llama_cpp_needed | reject('in', __llama_cpp_present) | list)
     + (['python3-pip'] if __llama_cpp_source.fetch == 'pypi' else [])
     + (['libssl-dev'] if llama_cpp_openssl | bool else []) }}

__llama_cpp_arguments:
  source: "{{ __llama_cpp_source.build }}"
  patches: "{{ llama_cpp_patches }}"
  targets: "{{ llama_cpp_targets }}"
  cpu: "{{ llama_cpp_cpu }}"
  nccl: "{{ llama_cpp_nccl }}"
  openssl: "{{ llama_cpp_openssl }}"
  web_ui: "{{ llama_cpp_web_ui }}"
  cmake_options: "{{ llama_cpp_cmake_options }}"
  jobs: "{{ llama_cpp_jobs }}"
  ccache: "{{ llama_cpp_ccache }}"
  timeout: "{{ llama_cpp_timeout }}"
  prefix: "{{ __llama_cpp_prefix }}"
  work_dir: "{{ __llama_cpp_work_dir }}"
  user: "{{ __llama_cpp_user }}"
