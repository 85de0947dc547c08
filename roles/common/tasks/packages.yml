---
- name: Refresh the package lists
  ansible.builtin.import_tasks: refresh.yml

- name: Install {{ common_packages | join(', ') }}
  ansible.builtin.package:
    name: "{{ (common_packages | reject('in', __common_renamed) | list) + __common_renamed_here }}"
    state: present
  vars:
    __common_renamed: "{{ __common_package_names[ansible_facts.gpu.host.distribution] | default({}) }}"
    __common_renamed_here: "{{ common_packages | select('in', __common_renamed) | map('extract', __common_renamed) }}"
  module_defaults:
    ansible.builtin.apt: {install_recommends: false, fail_on_autoremove: true, lock_timeout: 600}
  # needrestart would restart running servers.
  environment:
    NEEDRESTART_SUSPEND: "1"
  timeout: 7200
  # A bare host's package lists are empty, so a dry run could not find the names.
  when: not ansible_check_mode
