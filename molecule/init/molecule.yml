---
# From three bare hosts and no inventory to an answer, by the README's two commands.
scenario:
  test_sequence: [destroy, create, prepare, verify, destroy]
