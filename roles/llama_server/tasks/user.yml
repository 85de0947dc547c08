---
- name: Add the service's user
  ansible.builtin.user:
    name: "{{ __llama_server_new_user | default(__llama_server_user) }}"
    comment: llama-server instances (gpufleet.lab)
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
