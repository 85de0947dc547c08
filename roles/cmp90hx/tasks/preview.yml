---
- name: Check the host
  gpufleet.lab._cmp90hx_status:
    gpu: "{{ ansible_facts.gpu }}"
    settings: "{{ __cmp90hx_settings }}"
  when: __gpufleet_checks_only is defined

- name: Plan the patched driver
  gpufleet.lab._plan_cmp90hx:
    settings: "{{ __cmp90hx_settings }}"
    tools: "{{ __cmp90hx_tools }}"
    may_reboot: "{{ gpufleet_reboot | default(false) | bool }}"
  when: __gpufleet_checks_only is not defined
