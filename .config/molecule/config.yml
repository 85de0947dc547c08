---
# What all scenarios share. Start them through the rig: python -m tests.rig molecule test -s NAME
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/.collections
      inject_facts_as_vars: false
      interpreter_python: auto_silent
      callback_result_format: yaml
      display_skipped_hosts: false
    ssh_connection:
      pipelining: true
  executor:
    args:
      ansible_playbook: ["--inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory"]
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
dependency:
  name: galaxy
  enabled: false
prerun: false
verifier:
  name: testinfra
  options:
    ansible-inventory: ${MOLECULE_SCENARIO_DIRECTORY}/inventory
    durations: "5"
