---
llama_gateway_enabled: false
llama_gateway_state: present
llama_gateway_host: 127.0.0.1
llama_gateway_port: 8000
llama_gateway_api_keys: []
llama_gateway_allow_unauthenticated: false
llama_gateway_hosts: all
llama_gateway_replica_address: null
llama_gateway_replica_ca: null
llama_gateway_tls_certificate: null
llama_gateway_tls_key: null
llama_gateway_max_body_mib: 8
llama_gateway_max_connections: 64
llama_gateway_queue_timeout: 600
llama_gateway_reply_timeout: 3600
