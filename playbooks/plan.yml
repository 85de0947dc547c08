---
- name: Say what `make up` would change and why, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  check_mode: true
  diff: false
  # Hosts that share a build are planned together.
  strategy: linear
  vars:
    __gpufleet_playbook_checks: true
    __gpufleet_playbook_reboots: true
    __gpufleet_playbook_plans: true
  tasks:
    - name: Begin the plan
      gpufleet.lab._plan:
        step: begin
      tags: [always]

    - name: Make a dry run
      block:
        - name: Reach the host
          ansible.builtin.ping:
          ignore_unreachable: true
          timeout: 120
          register: __gpufleet_reached
          tags: [always]

        - name: Stop at a host that cannot be reached
          ansible.builtin.fail:
            msg: "{{ __gpufleet_reached.msg }}"
          when: __gpufleet_reached is unreachable
          tags: [always]

        - name: Run the roles
          ansible.builtin.import_tasks: tasks/converge.yml
      rescue:
        - name: Note where the run would stop
          gpufleet.lab._plan:
            step: stop
            failure: "{{ ansible_failed_result }}"
          tags: [always]

    - name: Show the plan
      gpufleet.lab._plan:
        step: report
        file: "{{ gpufleet_plan_file | default('') }}"
      run_once: true  # noqa: run-once[task]
      tags: [always]
