---
# The facts decide whether anything is done, and only the collection's playbooks are known to keep them current.
- name: Read the host anew
  when: not __gpufleet_playbook_checks | default(false)
  block:
    - name: Look for misspelt variables
      gpufleet.lab._check_spelling:

    - name: Read the host
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read

- name: Compare the governor with the variables
  gpufleet.lab._cooling:
    step: compare
    variables: "{{ __gpu_cooling_variables }}"
  register: __gpu_cooling_plan

- name: Install, restart or remove the governor
  ansible.builtin.include_tasks: "{{ __gpu_cooling_plan.due }}.yml"
  when: __gpu_cooling_plan.due is not none

- name: Keep the state of a governor that needs no change
  ansible.builtin.set_fact:
    gpu_cooling_result: "{{ __gpu_cooling_plan.state }}"
  when: __gpu_cooling_plan.state is not none
