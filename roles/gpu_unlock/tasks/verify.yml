---
- name: Measure the targets
  gpufleet.lab.gpu_probe:
    cards: "{{ __gpu_unlock_status.targets }}"
    toolkit_paths: "{{ gpufleet_toolkit_paths | default([]) }}"
    expected_links: "{{ gpufleet_expected_links | default({}) }}"
  when:
    - __gpu_unlock_asked.probe and not lookup('gpufleet.lab._dry_run')
    - __gpu_unlock_status.targets | length > 0
    - ansible_facts.gpu.unlock.active == __gpu_unlock_status.targets | join(',')
    - ansible_facts.gpu.driver.state == 'ok'

- name: Look at the host again
  ansible.builtin.import_tasks: look.yml

- name: Keep the outcome
  ansible.builtin.set_fact:
    gpu_unlock_result:
      targets: "{{ __gpu_unlock_status.targets }}"
      reasons: "{{ __gpu_unlock_status.reasons + __gpu_unlock_status.doubts }}"
      waiting: "{{ __gpu_unlock_status.waiting }}"

- name: Note what waits
  gpufleet.lab._waiting:
    step: note
    role: gpu_unlock
    entries: "{{ gpu_unlock_result.waiting }}"
