---
- name: Join the queue, if a reboot is due, safe and can help
  gpufleet.lab._reboot:
    step: join
    allowed: "{{ gpufleet_reboot | default(false) | bool }}"

# Every host goes through every turn, which is what makes the others wait.
- name: Reboot one host at a time
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ query('gpufleet.lab._reboot_queue') }}"
  loop_control:
    loop_var: __host_reboot_host
