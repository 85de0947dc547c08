---
- name: Note the failure
  gpufleet.lab._add:
    step: stop
    failure: "{{ ansible_failed_result.msg | default('A task failed.') }}"

- name: Go back to the inventory's instances
  ansible.builtin.set_fact:
    llama_server_instances: "{{ __llama_server_before }}"
  no_log: true

- name: Take the model off the host
  block:
    - name: Check the instances
      ansible.builtin.import_tasks: preflight.yml

    - name: Run them
      ansible.builtin.import_tasks: main.yml
  rescue:
    - name: Say that the host has a fault of its own
      gpufleet.lab._add:
        step: give_up
        failure: "{{ ansible_failed_result.msg | default('A task failed.') }}"

- name: Remove its download, and fail with the cause
  gpufleet.lab._add:
    step: clear_up
    inventory: "{{ __llama_server_inventory }}"
