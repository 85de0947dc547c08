---
__llama_gateway_host:
  # The distribution's package adds this user.
  user: haproxy
  paths:
    config: "{{ lookup('gpufleet.lab._path', 'GATEWAY_CONFIG') }}"
    unit: "{{ lookup('gpufleet.lab._path', 'GATEWAY_UNIT') }}"
    run: "{{ lookup('gpufleet.lab._path', 'GATEWAY_RUN') }}"
    lock: "{{ lookup('gpufleet.lab._path', 'GATEWAY_LOCK') }}"
    log: "{{ lookup('gpufleet.lab._path', 'GATEWAY_LOG') }}"

# Only the collection's playbooks go by llama_gateway_enabled. They note whether it is true, false or not set.
__llama_gateway_enabled: "{{ __gpufleet_gateway_enabled if __gpufleet_playbook_checks is defined else true }}"
__llama_gateway_is_wanted: "{{ llama_gateway_state == 'present' and __llama_gateway_enabled is true }}"
__llama_gateway_why_absent: "{{ 'llama_gateway_state is absent' if llama_gateway_state == 'absent' else 'llama_gateway_enabled is false' }}"

__llama_gateway_variables:
  enabled: "{{ __gpufleet_playbook_checks is defined or llama_gateway_enabled }}"
  host: "{{ llama_gateway_host }}"
  port: "{{ llama_gateway_port }}"
  api_keys: "{{ llama_gateway_api_keys }}"
  allow_unauthenticated: "{{ llama_gateway_allow_unauthenticated }}"
  replica_ca: "{{ llama_gateway_replica_ca }}"
  tls_certificate: "{{ llama_gateway_tls_certificate }}"
  tls_key: "{{ llama_gateway_tls_key }}"
  max_body_mib: "{{ llama_gateway_max_body_mib }}"
  max_connections: "{{ llama_gateway_max_connections }}"
  max_queue: "{{ llama_gateway_max_queue }}"
  default_model: "{{ llama_gateway_default_model }}"
  cors_origins: "{{ llama_gateway_cors_origins }}"
  queue_timeout: "{{ llama_gateway_queue_timeout }}"
  reply_timeout: "{{ llama_gateway_reply_timeout }}"

__llama_gateway_own:
  inventory_hostname: "{{ inventory_hostname }}"
  llama_server_state: "{{ llama_server_state | default('present') }}"
  llama_server_instances: "{{ llama_server_instances | default(none) }}"
  llama_server_api_key: "{{ llama_server_api_key | default(none) }}"
__llama_gateway_fleet: >-
  {{ hostvars | gpufleet.lab._llama_gateway_fleet(llama_gateway_hosts, groups, __llama_gateway_own, query('gpufleet.lab._rolled_back')) }}
