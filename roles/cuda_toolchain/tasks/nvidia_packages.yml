---
- name: Simulate the installation, and refuse one that touches the driver
  gpufleet.lab._packages: &toolkit
    action: toolkit
    names: "{{ __cuda_toolchain_toolkit.packages + cuda_toolchain_extra_packages }}"
  check_mode: true
  changed_when: false
  register: __cuda_toolchain_additions

- name: Make the folder of installed packages
  ansible.builtin.file:
    path: "{{ __cuda_toolchain_records }}/v1"
    state: directory
    mode: "0755"

# An empty file for each, written first, so that removal knows them even after an interrupted run.
- name: Note the toolkit's packages that are new to this host
  ansible.builtin.file:
    path: "{{ __cuda_toolchain_records }}/v1/{{ item }}"
    state: touch
    mode: "0644"
  loop: "{{ __cuda_toolchain_additions.added | select('match', __cuda_toolchain_package_names) }}"

- name: Install the toolkit's packages
  gpufleet.lab._packages:
    <<: *toolkit
    changes: "{{ __cuda_toolchain_next.changes[:1] }}"
