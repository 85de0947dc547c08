---
# Only to make the containers. They have no cards, since the real llama.cpp takes an hour to compile for one.
all:
  children:
    rig:
      vars: {rig_image: 12, rig_prefix: init-}
      hosts:
        cpu: {ansible_host: 10.89.15.10}
        second: {ansible_host: 10.89.15.11}
        third: {ansible_host: 10.89.15.12}
