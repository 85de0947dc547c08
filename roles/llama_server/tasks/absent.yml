---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Stop and remove every worker
  ansible.builtin.import_tasks: unlend.yml

- name: Stop and remove every instance
  gpufleet.lab._llama_server:
    step: remove
    drain_timeout: "{{ __llama_server_drain_seconds }}"

- name: Remove the units, the launcher and the converter
  gpufleet.lab._files:
    absent: "{{ query('gpufleet.lab._path', *__llama_server_names) + [__llama_server_launcher | dirname] }}"
    changes: [{action: remove, subject: "the instances' launcher, units and user", reason: llama_server_state is absent}]
  vars:
    __llama_server_names: [SERVER_CONFIG, SERVER_UNIT, SERVER_DEVICES_UNIT, SERVER_RUN, SERVER_CACHE, SERVER_LOGS, CONVERTER]
  register: __llama_server_removal

- name: Let systemd forget the units  # noqa: no-handler
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: ansible_facts.gpu.host.systemd and __llama_server_removal is changed

- name: Remove the service's users
  ansible.builtin.user:
    name: "{{ item }}"
    state: absent
  loop: ["{{ __llama_server_user }}", "{{ __llama_server_worker_user }}"]

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
