---
all:
  children:
    rig:
      children:
        fleet:
          hosts:
            desk: {ansible_host: 10.89.12.11, rig_cards: desk-packaged}
            rack: {ansible_host: 10.89.12.12, rig_cards: rack-packaged}
            attic: {ansible_host: 10.89.12.13, rig_cards: attic-packaged}
          vars: {rig_image: 12-tools, rig_init: machine, rig_prefix: lab-}  # the default scenario has these names too
