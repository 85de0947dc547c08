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

__llama_server_converter_dir: /opt/gpufleet/converter
__llama_server_converter_packages:
  - python=3.12
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - sentencepiece=0.2.1
  - numpy=2.5
  - protobuf=7
