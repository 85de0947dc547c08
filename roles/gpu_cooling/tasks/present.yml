---
- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: ["{{ __gpu_cooling_folder }}", "{{ __gpu_cooling_config | dirname }}", "{{ __gpu_cooling_units.gate | dirname }}"]
  when: ansible_facts.gpu.cooling is none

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

- name: Install the governor
  ansible.builtin.copy:
    src: "{{ __gpu_cooling_packed.path }}"
    dest: "{{ __gpu_cooling_program }}"
    mode: "0755"
  diff: false

- name: Give back the cards that are no longer to be controlled
  ansible.builtin.include_tasks: let_go.yml
  when: __gpu_cooling_plan.lets_go

- name: Write the settings
  ansible.builtin.copy:
    content: "{{ __gpu_cooling_plan.config | to_nice_json }}\n"
    dest: "{{ __gpu_cooling_config }}"
    mode: "0644"

- name: Install the unit, and the gate for the servers
  ansible.builtin.template:
    src: "{{ item.key }}.j2"
    dest: "{{ item.value }}"
    mode: "0644"
  loop: "{{ __gpu_cooling_units | dict2items }}"
  loop_control:
    label: "{{ item.value }}"

- name: Start the governor, or restart one that is older than its files, and see that it reads every card
  gpufleet.lab._cooling_service:
    files: "{{ [__gpu_cooling_program, __gpu_cooling_config] + (__gpu_cooling_units.values() | list) }}"
  register: __gpu_cooling_service

- name: Keep the governor's state
  ansible.builtin.set_fact:
    gpu_cooling_result: "{{ __gpu_cooling_service.state }}"
