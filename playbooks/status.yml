---
- name: Show what runs, and change nothing
  hosts: "{{ gpufleet_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Read the hosts and report on them
      block:
        - name: Look for misspelt variables
          gpufleet.lab._check_spelling:
            only_warn: true

        - name: Read the cards and the services  # noqa: ignore-errors
          gpufleet.lab._status:
          become: true
          timeout: 60
          ignore_errors: true

      # The last host to get here prints the report, so each one has to.
      always:
        - name: Show the status
          gpufleet.lab._status_report:
            file: "{{ gpufleet_status_file | default('') }}"
