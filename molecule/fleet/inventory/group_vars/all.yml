---
gpufleet_reboot: true
gpu_cooling_mode: "off"  # the stand-in driver has no management library
nvidia_driver_source: nvidia
llama_cpp_source: {folder: /srv/upstream/probe}
llama_server_instances:
  probe:
    model:
      controller: "{{ rig_cache }}/upstream/tiny.gguf"
      sha256: "{{ lookup('ansible.builtin.pipe', 'sha256sum ' ~ (rig_cache ~ '/upstream/tiny.gguf') | quote).split()[0] }}"
