---
ansible_user: admin  # any user who may sudo

# Needed for every instance that listens beyond loopback. Ansible Vault is the other usual home for it.
llama_server_api_key: "{{ lookup('ansible.builtin.env', 'LLAMA_API_KEY') }}"

# What clients give the gateway.
llama_gateway_api_keys: ["{{ lookup('ansible.builtin.env', 'GATEWAY_API_KEY') }}"]
