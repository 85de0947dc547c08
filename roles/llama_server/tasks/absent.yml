---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Stop and remove every instance
  gpufleet.lab._llama_instances:
    instances: []
    may_interrupt: true
  module_defaults:
    gpufleet.lab._llama_instances: "{{ __llama_server_host }}"
  # The gateway reads this.
  register: __llama_server_run

- name: Remove the units, the launcher and the converter
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ (__llama_server_paths.values() | list) + [__llama_server_paths.launcher | dirname, __llama_server_converter_dir] }}"
  register: __llama_server_removal

- name: Let systemd forget the units  # noqa: no-handler
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: ansible_facts.gpu.host.systemd and __llama_server_removal is changed

- name: Remove the service's user
  ansible.builtin.user:
    name: "{{ __llama_server_user }}"
    state: absent

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
