---
- name: Add the service's user, and a Python for it
  ansible.builtin.include_tasks: user.yml
  when:
    - __llama_server_plan.instances | length > 0
    - not (__llama_server_found.has_user and ansible_facts.gpu.tools.python3)

- name: Install the launcher, and the units if there is systemd
  gpufleet.lab._files:
    files: "{{ __llama_server_files if ansible_facts.gpu.host.systemd else __llama_server_files[:1] }}"
  when: __llama_server_plan.instances | length > 0

- name: Get the models
  ansible.builtin.include_tasks: models.yml
  when: __llama_server_models.waiting | length > 0

- name: Run the instances
  module_defaults:
    gpufleet.lab._llama_instances: "{{ __llama_server_host | combine(__llama_server_wanted) }}"
    gpufleet.lab._llama_turn: "{{ __llama_server_host | combine(__llama_server_wanted) }}"
  block:
    - name: Check the flags, start what is new, and get an answer from every instance
      gpufleet.lab._llama_instances:
      register: __llama_server_run

    - name: Drain, restart and prove what changed, one host at a time
      gpufleet.lab._llama_turn:
      throttle: 1
      register: __llama_server_turn
      when: __llama_server_run.needs_turn | default(false)

- name: Keep the endpoints and answers
  ansible.builtin.set_fact:
    llama_server_result: "{{ __llama_server_turn.instances | default(__llama_server_run.instances) }}"

- name: Show the endpoints
  gpufleet.lab._say:
    text: "{{ lookup('ansible.builtin.template', 'summary.j2') }}"
  when: llama_server_result | length > 0
