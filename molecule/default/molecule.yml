---
# From bare hosts to a served model, with the real llama.cpp.
scenario:
  test_sequence: [destroy, create, prepare, check, verify bare, side_effect, converge, idempotence, verify, destroy]
