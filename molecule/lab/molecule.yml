---
# The example lab's own variables, on three containers that pass for its machines and start with no driver.
scenario:
  test_sequence: [destroy, create, prepare, verify bare, converge, idempotence, verify, destroy]
