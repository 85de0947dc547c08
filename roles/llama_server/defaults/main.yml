---
llama_server_state: present
# As a template, so that it can be told from a key that the user has left without a value.
llama_server_instances: "{{ none }}"
llama_server_binary: "{{ llama_cpp_result.path | default('/opt/gpufleet/llama.cpp/current') }}/bin/llama-server"
llama_server_models_dir: /var/lib/gpufleet/models
llama_server_api_key: null
llama_server_pdl: true
llama_server_drain_timeout: 300
llama_server_hf_token: null
llama_server_hf_endpoint: https://huggingface.co
llama_server_worker_address: null
llama_server_worker_port: 9840
llama_server_worker_cache_gib: auto
llama_server_worker_allow_local_users: false
