---
# The facts decide whether anything is done, and only site.yml is known to keep them current.
- name: Read the host anew
  ansible.builtin.include_tasks: facts.yml
  when: not __gpufleet_playbook_checks | default(false)

- name: Compare the governor with the variables
  gpufleet.lab._cooling_plan:
    gpu: "{{ ansible_facts.gpu }}"
    variables: "{{ __gpu_cooling_variables }}"
  register: __gpu_cooling_plan

- name: Install, restart or remove the governor
  ansible.builtin.include_tasks: "{{ __gpu_cooling_plan.step }}.yml"
  when: __gpu_cooling_plan.step is not none

- name: Keep the state of a governor that needs no change
  ansible.builtin.set_fact:
    gpu_cooling_result: "{{ __gpu_cooling_plan.state }}"
  when: __gpu_cooling_plan.state is not none
