---
- name: Install the patched driver
  ansible.builtin.include_tasks: install.yml
  when: __cmp90hx_status.step == 'install' and not lookup('gpufleet.lab._dry_run')

- name: Set the links at each boot
  ansible.builtin.include_tasks: gen2.yml
  when: __cmp90hx_asked.gen2 and ansible_facts.gpu.unlock.cmp90hx.installed

- name: Leave the links as they boot
  ansible.builtin.include_tasks: no_gen2.yml
  when: not __cmp90hx_asked.gen2

- name: Keep the outcome
  ansible.builtin.set_fact:
    cmp90hx_result:
      waiting: "{{ __cmp90hx_status.waiting }}"

- name: Note what waits
  gpufleet.lab._waiting:
    step: note
    role: cmp90hx
    entries: "{{ cmp90hx_result.waiting }}"
