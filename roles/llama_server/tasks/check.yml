---
- name: Check the instances, their cards, their ports and the models that are on the host
  gpufleet.lab._llama_preflight:
    inventory: "{{ __llama_server_inventory }}"
    gpu: "{{ ansible_facts.gpu }}"
    driver_to_come: "{{ __gpufleet_playbook_checks | default(false) }}"
    program: "{{ llama_server_binary }}"
    builds_go: >-
      {{ __gpufleet_playbook_checks is defined and llama_cpp_state | default('') == 'absent' and llama_server_state == 'present' }}
    defer: "{{ __gpufleet_defers_errors | default(false) }}"
  register: __llama_server_checked
