---
- name: See whether a reboot is safe, and can help
  gpufleet.lab._reboot_guard:
  module_defaults:
    gpufleet.lab._reboot_guard: "{{ __common_guard_arguments }}"
  check_mode: true
  changed_when: ansible_check_mode and __common_guard.objection | default('failed') is none
  register: __common_guard
  when:
    - __common_waiting | length > 0
    - gpufleet_reboot | default(false) | bool
    - not __common_rebooted | default(false)

- name: Forget a reboot that did not help, once nothing waits any more
  ansible.builtin.file:
    path: /var/lib/gpufleet/reboot.json
    state: absent
  changed_when: false
  when: gpufleet_reboot | default(false) | bool and __common_waiting | length == 0

- name: Join the queue for a reboot
  ansible.builtin.set_fact:
    __common_queued: "{{ __common_guard is not skipped and not __common_guard.objection and not ansible_check_mode }}"

# Every host goes through every turn, which is what makes the others wait.
- name: Reboot one host at a time
  ansible.builtin.include_tasks: reboot_turn.yml
  loop: "{{ __common_queue }}"
  loop_control:
    loop_var: __common_turn
