---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Stop and remove every worker
  ansible.builtin.import_tasks: unlend.yml

- name: Stop and remove every instance
  gpufleet.lab._llama_remove:
    gpu: "{{ ansible_facts.gpu }}"
    drain_timeout: "{{ __llama_server_drain_seconds }}"

- name: Remove the units, the launcher and the converter
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ query('gpufleet.lab._path', *__llama_server_names) + [__llama_server_launcher | dirname] }}"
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
