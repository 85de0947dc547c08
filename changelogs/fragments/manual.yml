minor_changes:
  - Messages name the ``make`` command to run, such as ``make up``, in place of its playbook.
