---
# GTX 1070 and Tesla P40. Pascal needs CUDA 12, which NVIDIA does not package for Debian 13,
# so the plan takes 12.9 from conda-forge.
# The P40 has no fan, and is served only once its cooling is declared.
gpu_cooling_cards:
  P40: {airflow: a blower on a printed duct}

llama_server_instances:
  coder:
    model: {path: /srv/models/coder-Q4_K_M.gguf}
    cards: {where: "memory_mib > `16000`"}
    context: 16384
    host: 0.0.0.0
  embeddings:
    model: {path: /srv/models/embedding-Q8_0.gguf}
    cards: [GTX 1070]
    host: 0.0.0.0
    port: 8081
    context: 4096
    options: {embeddings: true}
