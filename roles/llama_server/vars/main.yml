---
__llama_server_user: gpufleet-llama
__llama_server_worker_user: gpufleet-worker
__llama_server_config: "{{ lookup('gpufleet.lab._path', 'SERVER_CONFIG') }}"
__llama_server_launcher: "{{ lookup('gpufleet.lab._path', 'SERVER_LAUNCHER') }}"
__llama_server_python: "{{ ansible_facts.gpu.tools.python3 | default('/usr/bin/python3', true) }}"
__llama_server_closed_devices: "{{ ansible_facts.gpu.driver.closed_devices | default({}, true) }}"
__llama_server_device_groups: "{{ __llama_server_closed_devices.values() | map(attribute='group') | select | unique | sort }}"
__llama_server_drain_seconds: "{{ llama_server_drain_timeout | gpufleet.lab._seconds('llama_server_drain_timeout') }}"

__llama_server_inventory:
  state: "{{ llama_server_state }}"
  instances: "{{ llama_server_instances }}"
  models_dir: "{{ llama_server_models_dir }}"
  api_key: "{{ llama_server_api_key }}"
  hf_token: "{{ llama_server_hf_token }}"
  hf_endpoint: "{{ llama_server_hf_endpoint }}"
  pdl: "{{ llama_server_pdl }}"
  drain_timeout: "{{ llama_server_drain_timeout }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
  cooling: "{{ gpu_cooling_cards | default({}) }}"
  builds: "{{ llama_cpp_builds | default({}) }}"
  worker_address: "{{ llama_server_worker_address }}"
  worker_port: "{{ llama_server_worker_port }}"
  worker_cache_gib: "{{ llama_server_worker_cache_gib }}"
  worker_allow_local_users: "{{ llama_server_worker_allow_local_users }}"
__llama_server_storage:
  hf_endpoint: "{{ llama_server_hf_endpoint }}"
  hf_token: "{{ llama_server_hf_token }}"
  instances: "{{ llama_server_instances }}"
  models_dir: "{{ llama_server_models_dir }}"
  builds: "{{ llama_cpp_builds | default({}) }}"

__llama_server_unit_texts:
  - ["{{ lookup('gpufleet.lab._path', 'SERVER_DEVICES_UNIT') }}", "{{ lookup('ansible.builtin.template', 'devices_unit.j2') }}"]
  - ["{{ lookup('gpufleet.lab._path', 'SERVER_UNIT') }}", "{{ lookup('ansible.builtin.template', 'unit.j2') }}"]
__llama_server_units: "{{ dict(__llama_server_unit_texts) if ansible_facts.gpu.host.systemd else {} }}"

__llama_server_converter_dir: "{{ lookup('gpufleet.lab._path', 'CONVERTER') }}"
__llama_server_converter_packages:
  - python=3.12
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - sentencepiece=0.2.1
  - numpy=2.5
  - protobuf=7
