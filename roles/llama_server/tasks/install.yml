---
- name: Install a Python that the service's user can run
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: packages
  vars:
    common_packages: [python3]
  when: ansible_facts.gpu.tools.python3 is none

- name: Add the service's user
  ansible.builtin.user:
    name: "{{ __llama_server_user }}"
    comment: llama-server instances (gpufleet.lab)
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

# The files in the configuration folder are closed to other users; the folders need not be.
- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: ["{{ __llama_server_paths.config }}", "{{ __llama_server_paths.launcher | dirname }}"]

- name: Install the launcher
  ansible.builtin.copy:
    src: launcher.py
    dest: "{{ __llama_server_paths.launcher }}"
    mode: "0644"
  diff: false

- name: Install the systemd units
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "{{ __llama_server_paths[item] }}"
    mode: "0644"
  loop: [devices_unit, unit]
  when: ansible_facts.gpu.host.systemd
