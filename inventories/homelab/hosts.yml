---
# An example to copy: names under .invalid never resolve. Each host's file in host_vars says what it shows.
all:
  hosts:
    desk:
      ansible_host: desk.lab.invalid
    rack:
      ansible_host: rack.lab.invalid
    attic:
      ansible_host: attic.lab.invalid
