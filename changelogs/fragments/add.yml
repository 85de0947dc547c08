---
major_changes:
  - >-
    ``make add MODEL=org/repo`` chooses a host, a quantisation and a context, puts the model on a shelf in the inventory,
    serves it, and prints its answer and speed. From an installed collection, it needs the Python package ``ruamel.yaml``.
