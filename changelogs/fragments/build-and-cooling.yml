---
minor_changes:
  - gpu_facts - ``gpu.cooling.installation`` tells the state of the governor's files and unit.
  - llama_cpp - under a strategy other than ``linear``, each host plans its build alone, and only
    ``llama_cpp_one_binary`` is refused.
