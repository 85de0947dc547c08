---
__gpu_cooling_folder: /opt/gpufleet/cooling
__gpu_cooling_program: /usr/local/bin/gpufleet-cooling
__gpu_cooling_config: /etc/gpufleet/cooling.json
__gpu_cooling_units:
  unit: /etc/systemd/system/gpufleet-cooling.service
  gate: /etc/systemd/system/gpufleet-llama@.service.d/cooling.conf
__gpu_cooling_python: "{{ ansible_facts.gpu.tools.python3 | default('/usr/bin/python3', true) }}"

__gpu_cooling_binding: nvidia-ml-py==13.620.70 --hash=sha256:fc0f62c93a180e6b19ab3f95942aca08d6139ed4208968c95863af499605d201
__gpu_cooling_library: "{{ __gpu_cooling_folder }}/nvidia-ml-py-13.620.70"
