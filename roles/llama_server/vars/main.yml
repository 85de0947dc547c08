---
__llama_server_user: gpufleet-llama
__llama_server_paths:
  config: /etc/gpufleet/llama-server
  launcher: /opt/gpufleet/llama-server/launcher.py
  unit: /etc/systemd/system/gpufleet-llama@.service
  devices_unit: /etc/systemd/system/gpufleet-llama-devices@.service
  run: /run/gpufleet-llama
  cache: /var/cache/gpufleet-llama
  log: /var/log/gpufleet-llama
__llama_server_python: "{{ ansible_facts.gpu.tools.python3 | default('/usr/bin/python3', true) }}"

__llama_server_host:
  paths: "{{ __llama_server_paths }}"
  user: "{{ __llama_server_user }}"
  systemd: "{{ ansible_facts.gpu.host.systemd }}"
  python: "{{ __llama_server_python }}"
  drain_timeout: "{{ llama_server_drain_timeout }}"
__llama_server_wanted:
  instances: "{{ __llama_server_plan.instances }}"
  cards: "{{ ansible_facts.gpu.cards }}"
  binary: "{{ llama_server_binary }}"
  api_keys: "{{ llama_server_instances | gpufleet.lab._api_keys(llama_server_api_key) }}"
__llama_server_files:
  - {dest: "{{ __llama_server_paths.launcher }}", src: launcher.py}
  - {dest: "{{ __llama_server_paths.devices_unit }}", content: "{{ lookup('ansible.builtin.template', 'devices_unit.j2') }}"}
  - {dest: "{{ __llama_server_paths.unit }}", content: "{{ lookup('ansible.builtin.template', 'unit.j2') }}"}

__llama_server_converter_dir: /opt/gpufleet/converter
__llama_server_converter_packages:
  - python=3.12
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - sentencepiece=0.2.1
  - numpy=2.5
  - protobuf=7
