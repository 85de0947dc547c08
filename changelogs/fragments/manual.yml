---
minor_changes:
  - Messages name the ``make`` command to run, such as ``make up``, in place of its playbook. docs/ansible.md says which
    playbook each command is.
  - The manual is shorter and ordered by task, so most pages have new names. It now covers troubleshooting by symptom,
    coding agents, and plays of your own.
