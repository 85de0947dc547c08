---
minor_changes:
  - llama_server - an instance with ``models`` loads them on demand, and frees its cards after ``unload_after``. The
    gateway lets its models take turns.
  - llama_server - a model can be given as ``org/repo:Q4_K_M``, as a pasted address on the hub, or as ``~/x.gguf``.
  - llama_server - ``cards`` takes ``auto``, and a model that cannot fit is refused before it is downloaded.
  - The playbook ``fit`` (``make fit``) says which quantisations of a model fit each host.
bugfixes:
  - llama_server - downloads wait out the hub's rate limit, use bounded ranges, resume a cut reply that states no length,
    and give up on a server that keeps starting anew. A gated repository and a full disk are named as the cause.
  - llama_server - a whole model needs neither the hub nor the record of checksums, and a file of zeros after the GGUF
    mark is refused.
  - llama_gateway, status - an instance that has both an API key and ``api-prefix`` is no longer taken to be down.
