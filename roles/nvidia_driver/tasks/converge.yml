---
- name: Start with nothing tried
  ansible.builtin.set_fact:
    __nvidia_driver_done: []
    __nvidia_driver_asked: "{{ __nvidia_driver_settings }}"

- name: Plan, and take steps until none is left
  ansible.builtin.import_tasks: plan.yml

- name: See to what is left once the packages are right
  ansible.builtin.include_tasks: finish.yml
  when: >-
    __nvidia_driver_next.files | length > 0 or __nvidia_driver_next.source_superseded
    or __nvidia_driver_next.faulty | default(false) or __nvidia_driver_next.run_daemon

- name: Keep the plan
  ansible.builtin.set_fact:
    nvidia_driver_result: "{{ __nvidia_driver_next.plan | combine({'waiting': __nvidia_driver_next.waiting}) }}"

- name: Note what waits
  gpufleet.lab._waiting:
    step: note
    role: nvidia_driver
    entries: "{{ nvidia_driver_result.waiting }}"
