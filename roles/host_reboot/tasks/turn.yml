---
- name: If each host before it came back well, give the turn to {{ __host_reboot_host }}
  gpufleet.lab._reboot:
    step: begin
  register: __host_reboot_turn
  when: inventory_hostname == __host_reboot_host

- name: Take the turn
  when: __host_reboot_turn.granted | default(false)
  block:
    - name: Let the servers' requests finish
      gpufleet.lab._llama_drain:
        drain_timeout: "{{ llama_server_drain_timeout | default(300) | gpufleet.lab._seconds('llama_server_drain_timeout') }}"
      register: __host_reboot_drained

    - name: Reboot {{ __host_reboot_host }}
      ansible.builtin.reboot:
        msg: Rebooting for the NVIDIA cards (gpufleet.lab)
        reboot_timeout: "{{ gpufleet_reboot_timeout | default(900) | gpufleet.lab._seconds('gpufleet_reboot_timeout') }}"

    - name: Read the facts again
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read

    - name: Let each role see how its change came through
      ansible.builtin.include_role:
        name: gpufleet.lab.{{ __host_reboot_role }}
        tasks_from: after_reboot
      loop: "{{ __host_reboot_turn.roles }}"
      loop_control:
        loop_var: __host_reboot_role

    - name: Stop at a reboot that did not help
      gpufleet.lab._waiting:
        step: report
        after_reboot: true

    - name: Forget the attempt
      ansible.builtin.file:
        path: "{{ lookup('gpufleet.lab._path', 'REBOOT_RECORD') }}"
        state: absent

    - name: Wait until the gateway has its replicas back
      gpufleet.lab._llama_await:
        names: "{{ __host_reboot_drained.watched }}"
      register: __host_reboot_returned

    - name: End the turn
      gpufleet.lab._reboot:
        step: end
        missing: "{{ __host_reboot_returned.missing }}"
