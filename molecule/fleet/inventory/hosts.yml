---
all:
  children:
    rig:
      children:
        # Three like hosts, with real kernels and DKMS, and no driver yet.
        fleet:
          hosts:
            one: {ansible_host: 10.89.8.21}
            two: {ansible_host: 10.89.8.22}
            three: {ansible_host: 10.89.8.23}
          vars: {rig_image: 12-tools, rig_init: machine, rig_cards: twin-packaged}
      hosts:
        # Joins later, with a newer glibc, no compiler and no route to the internet.
        four: {ansible_host: 10.89.8.24, rig_image: 13, rig_cards: twin}
        # A build host with no card.
        forge: {ansible_host: 10.89.8.25, rig_image: 12-tools, llama_server_instances: {}}
