---
minor_changes:
  - ansible-doc describes the keys of an instance, a model, a card's cooling settings and ``llama_cpp_source``. The
    variables that several roles share are described under the role ``gpufleet.lab.gpufleet``, which has no tasks.
