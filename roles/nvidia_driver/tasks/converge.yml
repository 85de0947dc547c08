---
- name: Start with nothing tried
  ansible.builtin.set_fact:
    __nvidia_driver_done: []
    __nvidia_driver_asked: "{{ __nvidia_driver_wishes }}"

- name: Plan, and take steps until none is left
  ansible.builtin.import_tasks: plan.yml

- name: Write the pins and the hold
  ansible.builtin.include_tasks: files.yml
  when: __nvidia_driver_next.files | length > 0

- name: Make way for the owner's own source
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: nvidia_source_superseded
  when: __nvidia_driver_next.source_superseded

- name: Stop at a driver that does not answer
  ansible.builtin.fail:
    msg: "{{ __nvidia_driver_next.fault }}"
  when: __nvidia_driver_next.fault | default(none) is not none

- name: Run the persistence daemon
  ansible.builtin.systemd_service:
    name: nvidia-persistenced
    enabled: true
    state: started
  timeout: 300
  when: __nvidia_driver_next.run_daemon

- name: Keep the plan
  ansible.builtin.set_fact:
    nvidia_driver_result: "{{ __nvidia_driver_next.plan | combine({'waiting': __nvidia_driver_next.waiting}) }}"

- name: Note what waits
  ansible.builtin.import_role:
    name: gpufleet.lab.common
    tasks_from: wait
  vars:
    common_waiting_role: nvidia_driver
    common_waiting: "{{ nvidia_driver_result.waiting }}"
