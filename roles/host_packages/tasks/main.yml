---
# A bare host's package lists are empty, so a dry run could not find the names.
- name: Install {{ host_packages_names | join(', ') }}
  gpufleet.lab._packages:
    action: tools
    names: "{{ host_packages_names }}"
  register: __host_packages_installed
  when: not ansible_check_mode

- name: Install them with a package manager that the collection cannot simulate
  ansible.builtin.package:
    name: "{{ host_packages_names }}"
    state: present
  timeout: 7200
  when: __host_packages_installed.unknown_manager | default(false)
