---
- name: Install a Python that the service's user can run
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [python3]
  when: __llama_server_found.serves and ansible_facts.gpu.tools.python3 is none

- name: Add the service's user
  ansible.builtin.import_tasks: user.yml
  when: __llama_server_found.serves and not __llama_server_found.has_user

- name: Install the launcher, and the units if there is systemd
  gpufleet.lab._llama_server:
    step: install
    units: "{{ __llama_server_units }}"
  when: __llama_server_found.outdated_files | length > 0

- name: Stop at a model that could not be had during the compile
  ansible.builtin.fail:
    msg: "{{ __llama_server_early.msg }}"
  when: __llama_server_early.failed | default(false)

- name: Get the models
  ansible.builtin.include_tasks: models.yml
  vars:
    __llama_server_lacking: "{{ __llama_server_found }}"
    __llama_server_built: "{{ llama_server_binary }}"
    __llama_server_converter: "{{ llama_server_binary | dirname | dirname }}/converter"
  when: __llama_server_found.missing_models | length > 0

- name: Start what is new, and get an answer from every instance
  gpufleet.lab._llama_server:
    step: start
    inventory: "{{ __llama_server_inventory }}"
    binary: "{{ llama_server_binary }}"
    units: "{{ __llama_server_units }}"
  register: __llama_server_started
  when: not lookup('gpufleet.lab._dry_run')

- name: Drain, restart and prove what changed, one host at a time
  gpufleet.lab._llama_server:
    step: restart
    inventory: "{{ __llama_server_inventory }}"
    binary: "{{ llama_server_binary }}"
    units: "{{ __llama_server_units }}"
  throttle: 1
  register: __llama_server_turn
  when: __llama_server_started.needs_turn | default(false)
