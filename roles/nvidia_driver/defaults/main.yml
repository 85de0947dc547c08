---
nvidia_driver_state: present
nvidia_driver_branch: auto
nvidia_driver_flavour: auto
nvidia_driver_source: auto
nvidia_driver_hold: false
nvidia_driver_persistence: true
