---
all:
  children:
    rig:
      vars: {rig_init: machine, rig_cards: twin-packaged}
      hosts:
        bookworm: {ansible_host: 10.89.9.12, rig_image: 12-kernel, rig_cards: attic-packaged}
        trixie: {ansible_host: 10.89.9.13, rig_image: 13-kernel}
      children:
        el:
          hosts:
            rocky: {ansible_host: 10.89.9.9, rig_image: 12-tools}
