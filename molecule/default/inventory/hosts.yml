---
all:
  children:
    rig:
      children:
        # Converged by site.yml. All but `cpu` have simulated cards.
        fleet:
          hosts:
            cpu: {ansible_host: 10.89.7.10, rig_image: 12}
            desk: {ansible_host: 10.89.7.11, rig_image: 12}
            attic: {ansible_host: 10.89.7.12, rig_image: 13}
            rack: {ansible_host: 10.89.7.13, rig_image: 12}
          # Whatever a test has left on a host goes at its next run.
          vars: {llama_server_instances: {}}
        el:
          hosts:
            rack:
      hosts:
        # No systemd, like a rented GPU box. The tests give it the build and the model from `cpu`.
        box: {ansible_host: 10.89.7.14, rig_image: 13, rig_init: sshd}
