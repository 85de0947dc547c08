---
gpu_unlock_enabled: false
gpu_unlock_state: present
gpu_unlock_cards: all
gpu_unlock_experimental: false
gpu_unlock_resume: true
gpu_unlock_keep_powered: false
gpu_unlock_probe: false
gpu_unlock_retry: false
gpu_unlock_source:
  git: https://github.com/Zagitta/gpu-unlock.git
  commit: 7eb51bccae0a0b7e599e084d971170e9a1e82d0c
gpu_unlock_inputs_dir: ""
gpu_unlock_inputs:
  - url: https://download.nvidia.com/XFree86/NVIDIA-kernel-module-source/NVIDIA-kernel-module-source-610.43.03.tar.xz
    sha256: 7e118923c7a23edc36114d63273a46e3e04e9af98695a42203e7ac2dfe9fc1dc
  - url: https://download.nvidia.com/XFree86/Linux-x86_64/610.43.03/NVIDIA-Linux-x86_64-610.43.03-no-compat32.run
    sha256: e084451db730a6df29d3d74f655749c4d236e3c945f7d94b5205e84318fe2f90
