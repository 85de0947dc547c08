---
# Each entry has `why` and `fix`. `reboot` says that a reboot cures it, and `blocks` that a card is unusable till then.
# `halts` marks a failure that keeps the other hosts from rebooting into the same.
# After a reboot, each role that is noted here gets to look through its after_reboot.yml, in this order.
- name: Note what waits for {{ common_waiting_role }}
  ansible.builtin.set_fact:
    __common_waiting_by_role: "{{ __common_noted }}"
    __common_cards_wait: "{{ __common_noted.values() | flatten | selectattr('blocks') | list != [] }}"
    __common_halts: "{{ __common_noted.values() | flatten | selectattr('halts', 'defined') | list != [] }}"
  vars:
    __common_noted: "{{ __common_waiting_by_role | default({}) | combine({common_waiting_role: common_waiting}) }}"
