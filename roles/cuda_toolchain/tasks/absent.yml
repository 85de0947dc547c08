---
- name: Look for packages that this role installed
  ansible.builtin.stat:
    path: "{{ __cuda_toolchain_records }}/v1"
  register: __cuda_toolchain_noted

- name: Remove those packages
  when: __cuda_toolchain_noted.stat.exists
  block:
    - name: List the packages
      ansible.builtin.find:
        paths: "{{ __cuda_toolchain_noted.stat.path }}"
      register: __cuda_toolchain_list

    - name: Remove the toolkit's packages, unless others depend on them
      gpufleet.lab._packages:
        action: remove
        names: "{{ __cuda_toolchain_list.files | map(attribute='path') | map('basename') }}"

- name: Remove the dnf source, the conda-forge toolkits and the records
  gpufleet.lab._files:
    absent: "{{ query('gpufleet.lab._path', 'DNF_CUDA_SOURCE', 'CUDA_PREFIXES', 'CUDA_PACKAGES') }}"
    changes: [{action: remove, subject: the toolkits that the role installed, reason: cuda_toolchain_state is absent}]

- name: Remove NVIDIA's repository, if the driver does not need it
  ansible.builtin.import_role:
    name: gpufleet.lab.nvidia_repository
    tasks_from: absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
