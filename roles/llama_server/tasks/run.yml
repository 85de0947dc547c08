---
- name: Install what all instances share
  ansible.builtin.include_tasks: install.yml
  when: __llama_server_plan.instances | length > 0

- name: Run the instances
  module_defaults:
    gpufleet.lab._llama_instances: "{{ __llama_server_host }}"
  block:
    - name: Check the flags before a long download
      gpufleet.lab._llama_instances:
        instances: "{{ __llama_server_plan.instances }}"
        binary: "{{ llama_server_binary }}"
      check_mode: true
      diff: false
      changed_when: false
      when: __llama_server_models.waiting | length > 0

    - name: Get the models
      ansible.builtin.include_tasks: models.yml
      when: __llama_server_models.waiting | length > 0

    - name: Start what changed, and get an answer from every instance
      gpufleet.lab._llama_instances:
        instances: "{{ __llama_server_plan.instances }}"
        binary: "{{ llama_server_binary }}"
        api_keys: "{{ llama_server_instances | gpufleet.lab._api_keys(llama_server_api_key) }}"
      register: __llama_server_run

- name: Keep the endpoints and answers
  ansible.builtin.set_fact:
    llama_server_result: "{{ __llama_server_run.instances }}"

- name: Show the endpoints
  gpufleet.lab._say:
    text: "{{ lookup('ansible.builtin.template', 'summary.j2') }}"
  when: llama_server_result | length > 0
