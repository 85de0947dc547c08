---
- name: If each host before it came back well, reboot {{ __common_turn }}
  when:
    - inventory_hostname == __common_turn
    - __common_unwell | reject('==', inventory_hostname) | list == []
  block:
    - name: Hold up the others until this host is well again
      ansible.builtin.set_fact:
        __common_rebooted: true
        __common_rebooting: true

    - name: Check once more, and note the attempt
      gpufleet.lab._reboot_guard:
      module_defaults:
        gpufleet.lab._reboot_guard: "{{ __common_guard_arguments }}"
      register: __common_last_guard
      failed_when: __common_last_guard.objection | default('failed') is not none

    - name: Let the servers' requests finish
      gpufleet.lab._llama_drain:
        drain_timeout: "{{ llama_server_drain_timeout | default(300) }}"
      register: __common_drained

    - name: Reboot {{ __common_turn }}
      ansible.builtin.reboot:
        msg: Rebooting for the NVIDIA cards (gpufleet.lab)
        reboot_timeout: "{{ gpufleet_reboot_timeout | default(900) }}"
      throttle: 1

    - name: Read the facts again
      ansible.builtin.import_tasks: read_facts.yml

    - name: Let each role see how its change came through
      ansible.builtin.include_role:
        name: gpufleet.lab.{{ __common_role }}
        tasks_from: after_reboot
      loop: "{{ __common_waiting_by_role | list }}"
      loop_control:
        loop_var: __common_role

    - name: Stop at a reboot that did not help
      ansible.builtin.fail:
        msg: "The reboot did not help. {{ lookup('ansible.builtin.template', 'waiting.j2') }}"
      when: __common_waiting | length > 0

    - name: Forget the attempt
      ansible.builtin.file:
        path: /var/lib/gpufleet/reboot.json
        state: absent

    - name: Wait until the gateway has its replicas back
      gpufleet.lab._llama_drain:
        awaited: "{{ __common_drained.watched }}"
      register: __common_returned

    # A server that is missing is repaired later in this run. Until then the other hosts have to serve.
    - name: Let the next host go
      ansible.builtin.set_fact:
        __common_rebooting: "{{ __common_returned.missing | length > 0 }}"
