---
__nvidia_repository_base: "{{ gpufleet_nvidia_url | default('https://developer.download.nvidia.com/compute/cuda/repos') }}"
__nvidia_repository_url: "{{ __nvidia_repository_base.rstrip('/') }}/{{ nvidia_repository_source.path }}"
# All that may come from NVIDIA's repository. A list of what is allowed cannot miss a renamed driver package.
__nvidia_repository_allowed:
  toolkit: [cuda-*, cccl-*, libcublas*, libnvvm*, libnvptxcompiler*, libnccl*]
  driver: ["*nvidia*", egl-*]
__nvidia_repository_forbidden: [cuda-drivers*, cuda-compat*, cuda-runtime*, cuda-keyring]
__nvidia_repository_files:
  key: /usr/share/keyrings/gpufleet-cuda.asc
  apt_pin: /etc/apt/preferences.d/gpufleet-cuda
  apt_source: "{{ lookup('gpufleet.lab._path', 'APT_NVIDIA_SOURCE') }}"
__nvidia_repository_dnf_names: {toolkit: gpufleet-cuda, driver: gpufleet-driver}
__nvidia_repository_dnf_file: /etc/yum.repos.d/{{ __nvidia_repository_dnf_names[nvidia_repository_use] }}.repo
