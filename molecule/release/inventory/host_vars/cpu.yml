---
llama_server_instances:
  shelf:
    models:
      named: lab/tiny:Q4_0
      own: {model: /srv/tiny.gguf, options: {temp: 0.2, top-k: 5}}
    context: "{{ rig_context | default(1024) }}"
    unload_after: 1h
  giant:
    model: /srv/tiny.gguf
    remote_cards: {lender: cpu}
    context: 512
    port: 8081
    api_key: key-of-the-head
  spare: {model: /srv/tiny.gguf, context: 512, port: 8082}
llama_gateway_enabled: true
llama_gateway_hosts: second
llama_gateway_api_keys: [key-of-the-clients]
llama_gateway_port: 8800  # 8000 is the rig's file server
