---
# Today's code takes over hosts that earlier releases set up, and finds no upstream to download from.
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
