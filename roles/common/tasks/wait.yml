---
- name: Note what waits for {{ common_waiting_role }}
  ansible.builtin.set_fact:
    __common_waiting_by_role: "{{ __common_waiting_by_role | default({}) | combine({common_waiting_role: common_waiting}) }}"
