---
# Start it through the rig: python -m tests.rig molecule test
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
dependency:
  name: galaxy
  enabled: false
prerun: false
verifier:
  name: testinfra
  options:
    ansible-inventory: ${MOLECULE_SCENARIO_DIRECTORY}/inventory
    durations: "5"
scenario:
  test_sequence: [destroy, create, prepare, check, side_effect, converge, idempotence, verify, destroy]
