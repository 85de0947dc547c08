---
# The commonest host: one card, of a kind that others in the fleet have too.
os_release: {ID: debian, VERSION_ID: "12"}
driver: {version: 580.95.05, cuda: "13.0", flavour: open}
cards:
  - address: "0000:01:00.0"
    device_id: "2504"
    name: NVIDIA GeForce RTX 3060
    capability: "8.6"
    memory_mib: 12288
    celsius: 42
    limit: 93
    watts: 170
software: {glibc: "2.36", toolkits: [], compilers: []}
