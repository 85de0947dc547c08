---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Check the instances, their cards, their ports and the models that are on the host
  gpufleet.lab._llama_server:
    step: check
    inventory: "{{ __llama_server_inventory }}"
    driver_to_come: "{{ __gpufleet_playbook_checks | default(false) }}"
    is_due: "{{ __gpufleet_playbook_adds is defined }}"
    program: "{{ llama_server_binary }}"
    builds_go: >-
      {{ __gpufleet_playbook_checks is defined and llama_cpp_state | default('') == 'absent' and llama_server_state == 'present' }}
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
  register: __llama_server_checked
