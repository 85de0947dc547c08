---
rig:
  vars: {rig_image: converged}
  children:
    fleet:
      hosts:
        copy[11:30]:
      vars:
        ansible_host: 10.89.11.{{ inventory_hostname[4:] }}
        rig_cards: twin-packaged
  hosts:
    five: {ansible_host: 10.89.11.31, rig_cards: rack-packaged}
