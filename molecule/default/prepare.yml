---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Give one host a past
  hosts: desk
  gather_facts: false
  tasks:
    - name: Put an old nvcc first on PATH, which tells its version and compiles nothing
      ansible.builtin.copy:
        content: |
          #!/bin/sh
          [ "$1" = --version ] && echo "Cuda compilation tools, release 12.0, V12.0.140"
        dest: /usr/bin/nvcc
        mode: "0755"

    - name: Add a dead package source, as stock Proxmox has
      ansible.builtin.copy:
        content: |
          deb http://127.0.0.1:8000/dead bookworm main
        dest: /etc/apt/sources.list.d/dead.list
        mode: "0644"

- name: Dress a host as EL
  ansible.builtin.import_playbook: ../shared/dress_as_el.yml
