---
- name: List what waits
  when: __common_waiting | length > 0
  vars:
    __common_report: "{{ lookup('ansible.builtin.template', 'waiting.j2') }}"
  block:
    - name: End as failed while a card cannot be used
      ansible.builtin.fail:
        msg: "{{ __common_report }}"
      when: __common_cards_wait and not ansible_check_mode

    - name: Say what waits, and why
      gpufleet.lab._say:
        text: "{{ __common_report }}"
