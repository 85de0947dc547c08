---
# Converged from bare, and then copied.
rig:
  children:
    fleet:
      hosts:
        original: {ansible_host: 10.89.11.10, rig_image: 12-tools, rig_cards: twin-packaged}
