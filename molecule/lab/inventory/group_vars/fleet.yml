---
nvidia_driver_source: nvidia
llama_cpp_source: {folder: /srv/upstream/probe}
llama_server_api_key: key-of-the-servers
llama_gateway_api_keys: [key-of-the-clients]
llama_gateway_port: 8800  # 8000 is the rig's file server
