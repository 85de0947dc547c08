---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: Run the governor, once every card has its driver
  ansible.builtin.include_tasks: present.yml
  when: __gpu_cooling_plan.wanted and not __gpu_cooling_plan.held

- name: Remove the governor
  ansible.builtin.include_tasks: absent.yml
  when: not __gpu_cooling_plan.wanted and ansible_facts.gpu.cooling is not none
