---
- name: Look for NVIDIA's Python binding
  ansible.builtin.stat:
    path: "{{ __gpu_cooling_library }}/pynvml.py"
    get_checksum: false
  register: __gpu_cooling_found

- name: Get the binding
  ansible.builtin.include_tasks: binding.yml
  when: not __gpu_cooling_found.stat.exists

- name: Pack the governor
  gpufleet.lab._cooling_program:
    python: "{{ __gpu_cooling_python }}"
    library: "{{ __gpu_cooling_library }}"
  register: __gpu_cooling_packed

- name: Give back the cards that are no longer to be controlled
  ansible.builtin.include_tasks: let_go.yml
  when: __gpu_cooling_plan.lets_go

- name: Install the governor, its settings, its unit, and the gate for the servers
  gpufleet.lab._files:
    files:
      - {dest: "{{ __gpu_cooling_program }}", src: "{{ __gpu_cooling_packed.path }}", mode: "0755"}
      - {dest: "{{ __gpu_cooling_config }}", content: "{{ __gpu_cooling_plan.config | to_nice_json }}\n"}
      - {dest: "{{ __gpu_cooling_units.unit }}", content: "{{ lookup('ansible.builtin.template', 'unit.j2') }}"}
      - {dest: "{{ __gpu_cooling_units.gate }}", content: "{{ lookup('ansible.builtin.template', 'gate.j2') }}"}

- name: Start the governor, or restart one that is older than its files, and see that it reads every card
  gpufleet.lab._cooling_service:
    files: "{{ [__gpu_cooling_program, __gpu_cooling_config] + (__gpu_cooling_units.values() | list) }}"
    drain_timeout: "{{ llama_server_drain_timeout | default(300) }}"
  register: __gpu_cooling_service

- name: Keep the governor's state
  ansible.builtin.set_fact:
    gpu_cooling_result: "{{ __gpu_cooling_service.state }}"
