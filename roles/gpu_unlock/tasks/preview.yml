---
- name: Choose the targets, and read what this boot made of them
  gpufleet.lab._unlock_status:
    gpu: "{{ ansible_facts.gpu }}"
    settings: "{{ __gpu_unlock_settings }}"
  register: __gpu_unlock_status

- name: Plan the rollback of an unlock that has cost a card
  when: __gpu_unlock_status.dead_target is not none
  block:
    - name: Note the rollback
      gpufleet.lab._plan_add:
        changes: [{action: configure, subject: kernel command line, reason: gpu_unlock.targets is taken out}]

    - name: Stop at the dead card
      ansible.builtin.fail:
        msg: "{{ __gpu_unlock_status.dead_target }}"

- name: Plan the packages and the settings
  gpufleet.lab._plan_gpu_unlock:
    status: "{{ __gpu_unlock_status }}"
    settings: "{{ __gpu_unlock_settings }}"
  when: __gpufleet_checks_only is not defined
