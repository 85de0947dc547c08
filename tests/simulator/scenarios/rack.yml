---
# Five mining cards.
os_release: {ID: ubuntu, VERSION_ID: "24.04"}
driver: {version: 610.43.02, cuda: "13.3", flavour: open}
cards:
  - {address: "0000:01:00.0", device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240}
  - {address: "0000:02:00.0", device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240}
  - {address: "0000:03:00.0", device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240}
  - {address: "0000:04:00.0", device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240}
  - {address: "0000:05:00.0", device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240}
software:
  glibc: "2.39"
  nvcc_on_path: null
  toolkits: []
  compilers: []
