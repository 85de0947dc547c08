---
# Each step changes what is due, so the plan is made anew after it. The module fails rather than name a step twice.
- name: Plan the driver
  gpufleet.lab._driver:
    step: compare
    settings: "{{ __nvidia_driver_asked }}"
    done: "{{ __nvidia_driver_done }}"
  register: __nvidia_driver_next

- name: Take the next step
  ansible.builtin.include_tasks: step.yml
  when: __nvidia_driver_next.due
