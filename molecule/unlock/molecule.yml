---
# The unlock roles, on stand-ins for their upstreams. It ends in a virtual machine, with real reboots.
ansible:
  playbooks:
    converge: converge.yml
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, verify vm, destroy]
