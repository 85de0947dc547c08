---
- name: Install a Python that the service's user can run
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [python3]
  when: ansible_facts.gpu.tools.python3 is none

- name: Add the service's user
  ansible.builtin.user:
    name: "{{ __llama_server_user }}"
    comment: llama-server instances (gpufleet.lab)
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
