---
all:
  children:
    rig:
      children:
        fleet:
          hosts:
            upgraded: {ansible_host: 10.89.21.10, rig_release: 1fff78f}
          vars: {rig_image: 12-tools, rig_init: machine, rig_cards: twin-packaged}
