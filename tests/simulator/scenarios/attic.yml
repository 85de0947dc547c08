---
# Pascal: the driver reports CUDA 13.0, and no 13.x compiler can target the cards.
os_release: {ID: debian, VERSION_ID: "13"}
driver: {version: 580.95.05, cuda: "13.0", flavour: proprietary}
cards:
  - address: "0000:01:00.0"
    device_id: 1b81
    name: NVIDIA GeForce GTX 1070
    capability: "6.1"
    memory_mib: 8192
    celsius: 47
    limit: 96
    watts: 150
  - address: "0000:02:00.0"
    device_id: 1b38
    class: "0x030200"
    name: Tesla P40
    capability: "6.1"
    memory_mib: 23040
    fan: N/A
    celsius: 55
    limit: 92
    watts: 250
software:
  glibc: "2.41"
  nvcc_on_path: null
  toolkits: []
  compilers:
    - {path: /usr/bin/g++-14, version: 14.2.0, default: true}
