---
- name: Look for NVIDIA's Python binding
  ansible.builtin.stat:
    path: "{{ __gpu_cooling_plan.binding.folder }}/pynvml.py"
    get_checksum: false
  register: __gpu_cooling_found

- name: Get the binding
  ansible.builtin.include_tasks: binding.yml
  when: not __gpu_cooling_found.stat.exists

- name: Give back the cards that are no longer to be controlled
  ansible.builtin.include_tasks: restore.yml
  when: __gpu_cooling_plan.restores_cards

- name: Install the governor, its settings, its unit, and the gate for the servers
  gpufleet.lab._cooling:
    step: install
    variables: "{{ __gpu_cooling_variables }}"

- name: Start the governor, or restart one that is older than its files, and see that it reads every card
  gpufleet.lab._cooling:
    step: start
    drain_timeout: "{{ llama_server_drain_timeout | default(300) | gpufleet.lab._seconds('llama_server_drain_timeout') }}"
    changes: "{{ __gpu_cooling_plan.changes }}"
  register: __gpu_cooling_service

- name: Keep the governor's state
  ansible.builtin.set_fact:
    gpu_cooling_result: "{{ __gpu_cooling_service.state }}"
