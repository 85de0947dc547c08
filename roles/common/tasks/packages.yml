---
# One dead source, such as Proxmox's subscription repository, fails the refresh though the others were read.
- name: Refresh apt's package lists
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 1
    lock_timeout: 600
  timeout: 1800
  changed_when: false
  failed_when: false
  when:
    - ansible_facts.gpu.host.distribution in ['debian', 'ubuntu']
    - not ansible_check_mode

- name: Install {{ common_packages | join(', ') }}
  ansible.builtin.package:
    name: "{{ (common_packages | reject('in', __common_renamed) | list) + __common_renamed_here }}"
    state: present
  vars:
    __common_renamed: "{{ __common_package_names[ansible_facts.gpu.host.distribution] | default({}) }}"
    __common_renamed_here: "{{ common_packages | select('in', __common_renamed) | map('extract', __common_renamed) }}"
  module_defaults:
    ansible.builtin.apt: {install_recommends: false, fail_on_autoremove: true, lock_timeout: 600}
  timeout: 7200
  # A bare host's package lists are empty, so a dry run could not find the names.
  when: not ansible_check_mode
