---
- name: Look for packages that this role installed
  ansible.builtin.stat:
    path: "{{ __cuda_toolchain_records }}/v1"
  register: __cuda_toolchain_noted

- name: Remove those packages
  when: __cuda_toolchain_noted.stat.exists
  vars:
    __cuda_toolchain_names: "{{ __cuda_toolchain_list.files | map(attribute='path') | map('basename') }}"
  block:
    - name: List the packages
      ansible.builtin.find:
        paths: "{{ __cuda_toolchain_noted.stat.path }}"
      register: __cuda_toolchain_list

    - name: See whether anything else depends on them
      gpufleet.lab._cuda_packages_info:
        question: dependants
        repository:
          manager: "{{ 'apt' if ansible_facts.gpu.host.distribution in ['debian', 'ubuntu'] else 'dnf' }}"
        packages: "{{ __cuda_toolchain_names }}"
      register: __cuda_toolchain_dependants

    # By name, never by autoremove, which could take a kernel or the driver along.
    - name: Remove the toolkit's packages
      ansible.builtin.package:
        name: "{{ __cuda_toolchain_names }}"
        state: absent
      module_defaults:
        ansible.builtin.apt: {purge: true, lock_timeout: 600}
      timeout: 1800
      when: __cuda_toolchain_dependants.answer == []

- name: Remove the dnf source, the conda-forge toolkits and the records
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/etc/yum.repos.d/gpufleet-cuda.repo, /opt/gpufleet/cuda, "{{ __cuda_toolchain_records }}"]

- name: Remove NVIDIA's repository, if the driver does not need it
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: nvidia_source_absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: tidy
