---
- name: Compare the gateway with the inventory
  ansible.builtin.import_tasks: run.yml
  when: llama_gateway_state == 'present'

- name: Look for a gateway to remove
  gpufleet.lab._llama_gateway:
    host: "{{ __llama_gateway_host }}"
  register: __llama_gateway_removal
  when: llama_gateway_state == 'absent'

- name: Note the changes
  gpufleet.lab._plan_add:
    changes: "{{ (__llama_gateway_run if llama_gateway_state == 'present' else __llama_gateway_removal).changes }}"
