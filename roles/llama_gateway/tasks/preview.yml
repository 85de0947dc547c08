---
- name: Make a dry run of the gateway's changes
  ansible.builtin.include_tasks: "{{ 'run' if __llama_gateway_is_wanted else 'absent' }}.yml"

- name: Note the changes
  gpufleet.lab._plan_add:
    changes: "{{ __llama_gateway_run.changes }}"
