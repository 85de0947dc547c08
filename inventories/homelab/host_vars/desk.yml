---
# RTX 5060 Ti and RTX 3060, with an old nvcc first on PATH and CUDA 13.3 beside it.
# The toolchain needs no setting: the plan is the installed 13.3, for 86-real;120a-real.
# gpu_unlock_enabled: true  # would unlock the 3060 alone; read docs/unlock.md first
llama_server_instances:
  glimmer:
    model: {path: /srv/models/glimmer-Q4_K_M.gguf}
    mmproj: {path: /srv/models/mmproj-glimmer.gguf}
    cards: all
    context: 32768
    parallel: 2
    host: 0.0.0.0
    port: 8082
    options: {temp: 1.0, top-p: 0.95, top-k: 64}

# One address for the models of all three hosts: port 8000 of this one.
llama_gateway_enabled: true
llama_gateway_host: 0.0.0.0
