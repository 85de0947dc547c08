---
# Five unlocked mining cards in chilled air, one of them on four lanes.
os_release: {ID: ubuntu, VERSION_ID: "24.04"}
driver: {version: 610.43.02, cuda: "13.3", flavour: open}
cmp90hx: unlocked
model: &card
  {device_id: 220d, name: NVIDIA CMP 90HX, capability: "8.6", memory_mib: 10240, limit: 93, watts: 250, vbios: 94.02.74.00.01}
cards:
  - {<<: *card, address: "0000:01:00.0", celsius: 19, link: &gen2 {card_generation: 2, generation: 2}}
  - {<<: *card, address: "0000:02:00.0", celsius: 21, link: *gen2}
  - {<<: *card, address: "0000:03:00.0", celsius: 22, link: *gen2}
  - {<<: *card, address: "0000:04:00.0", celsius: 22, link: *gen2}
  - {<<: *card, address: "0000:05:00.0", celsius: 19, link: {<<: *gen2, width: 4}}
software:
  glibc: "2.39"
  nvcc_on_path: null
  toolkits: []
  compilers: []
