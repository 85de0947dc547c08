---
- name: Wait for the boot services that swap the driver and set the links
  gpufleet.lab.gpu_facts:
    toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
    expected_links: "{{ gpufleet_expected_links | default({}) }}"
  register: __cmp90hx_facts
  until: not __cmp90hx_facts.ansible_facts.gpu.unlock.cmp90hx.starting
  # Their own limits add up to 100 minutes.
  retries: 610
  delay: 10
  when: ansible_facts.gpu.unlock.cmp90hx.starting and not lookup('gpufleet.lab._dry_run')

- name: Check the host, and see what is due
  gpufleet.lab._cmp90hx:
    step: look
    settings: "{{ __cmp90hx_asked }}"
  register: __cmp90hx_status
