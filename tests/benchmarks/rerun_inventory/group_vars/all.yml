---
rig_init: machine
nvidia_driver_source: nvidia
llama_cpp_source: {folder: /srv/upstream/probe}
llama_server_instances:
  probe:
    model: {path: /srv/upstream/tiny.gguf}
    options: {temp: 1.0}
