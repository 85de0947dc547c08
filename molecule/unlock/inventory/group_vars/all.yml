---
gpufleet_reboot: true
gpu_cooling_mode: "off"  # the stand-in driver has no management library
nvidia_driver_source: nvidia
rig_commits: "{{ lookup('ansible.builtin.file', rig_cache ~ '/upstream/commits.json') | from_json }}"

gpu_unlock_enabled: true
gpu_unlock_source: {git: "file:///srv/upstream/gpu-unlock", commit: "{{ rig_commits['gpu-unlock'] }}"}
gpu_unlock_inputs_dir: /srv/upstream/inputs
rig_input_sha256: f5f8eeae987b3e68b4592b2c02ba1dd277eba1fbfa716c3c829c7dbb513a2773
gpu_unlock_inputs:
  - {url: "https://nvidia.invalid/NVIDIA-kernel-module-source-610.43.03.tar.xz", sha256: "{{ rig_input_sha256 }}"}
  - {url: "https://nvidia.invalid/NVIDIA-Linux-x86_64-610.43.03-no-compat32.run", sha256: "{{ rig_input_sha256 }}"}

cmp90hx_accept_driver_purge: true
cmp90hx_source: {git: "file:///srv/upstream/cmp90hx_pwner", commit: "{{ rig_commits.cmp90hx_pwner[:8] }}"}
cmp90hx_nested_source: {git: "file:///srv/upstream/cmp90hx", commit: "{{ rig_commits.cmp90hx[:8] }}"}
cmp90hx_download_check: http://127.0.0.1:8000/commit
