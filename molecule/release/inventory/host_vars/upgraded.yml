---
# Both the release and today's code get these variables, so only names that the release knows belong here.
nvidia_driver_source: nvidia
llama_cpp_source:
  archive: http://127.0.0.1:8000/probe.tar.gz
  sha256: "{{ lookup('ansible.builtin.pipe', 'sha256sum ' ~ (rig_cache ~ '/upstream/probe.tar.gz') | quote).split()[0] }}"
llama_cpp_patches: ["{{ inventory_dir }}/../files/llama-bench.patch"]
llama_cpp_targets: [llama-server, llama-bench]
gpu_cooling_cards:
  all: {target_celsius: 70}
llama_server_api_key: key-of-the-servers
llama_server_hf_endpoint: http://127.0.0.1:8001
llama_server_instances:
  chat:
    model: {hf_repo: lab/tiny, file: tiny.gguf}
    cards: [RTX 3060]
    context: 8192
    parallel: 2
    options: {temp: 0.2}
    environment: {PROBE_LOAD_SECONDS: "0"}
  spare:
    model: {url: "http://127.0.0.1:8000/tiny.gguf", sha256: "{{ rig_model_sha256 }}"}
    port: 8081
llama_tune_instances: [chat]
llama_gateway_enabled: true
llama_gateway_hosts: first
llama_gateway_api_keys: [key-of-the-clients]
llama_gateway_port: 8800  # 8000 is the rig's file server

rig_model_sha256: "{{ lookup('ansible.builtin.pipe', 'sha256sum ' ~ (rig_cache ~ '/upstream/tiny.gguf') | quote).split()[0] }}"
