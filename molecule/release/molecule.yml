---
# Today's code takes over a host that an earlier release set up, and finds no upstream to download from.
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
