---
- name: Install {{ host_packages_names | join(', ') }}
  gpufleet.lab._packages:
    action: tools
    names: "{{ host_packages_names }}"
    reason: "{{ host_packages_reason | default('a later step needs them') }}"
  register: __host_packages_installed

- name: Install them with a package manager that the collection cannot simulate
  ansible.builtin.package:
    name: "{{ host_packages_names }}"
    state: present
  timeout: 7200
  when: __host_packages_installed.unknown_manager | default(false)
