---
# Mixed generations, under a driver older than the toolkit.
os_release: {ID: ubuntu, VERSION_ID: "24.04"}
driver: {version: "595.84", cuda: "13.2", flavour: open}
cards:
  - address: "0000:01:00.0"
    device_id: 2d04
    name: NVIDIA GeForce RTX 5060 Ti
    capability: "12.0"
    memory_mib: 16311
    link: {card_generation: 5, slot_generation: 4, card_width: 8, width: 8}
    headroom: true
    celsius: 38
    limit: 90
    watts: 180
  - address: "0000:21:00.0"
    device_id: "2504"
    name: NVIDIA GeForce RTX 3060
    capability: "8.6"
    memory_mib: 12288
    link: {card_generation: 4, slot_generation: 4}
    celsius: 42
    limit: 93
    watts: 170
unlock_targets: "0000:21:00.0"
log: ["pci 0000:21:00.0: gpu_unlock: unlocked"]
# Containers have real toolchains. These stand in where facts are gathered without one.
software:
  glibc: "2.39"
  nvcc_on_path: {path: /usr/bin/nvcc, root: /usr, version: 12.0.140}
  toolkits:
    - {root: /usr, nvcc: /usr/bin/nvcc, version: 12.0.140}
    - {root: /usr/local/cuda-13.3, nvcc: /usr/local/cuda-13.3/bin/nvcc, version: 13.3.73}
  compilers:
    - {path: /usr/bin/g++-13, version: 13.3.0, default: true}
