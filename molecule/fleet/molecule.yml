---
# Hosts that pass for machines: drivers, reboots, shared builds, and each kind of drift.
ansible:
  playbooks:
    # Molecule skips the side effects below unless one is named here too.
    side_effect: drift/driver_updated/side_effect.yml
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - verify bare
    - converge
    - idempotence
    - verify converged
    - side_effect drift/driver_updated/side_effect.yml
    - verify drift/driver_updated
    - side_effect drift/driver_updated_and_rebooted/side_effect.yml
    - verify drift/driver_updated_and_rebooted
    - side_effect drift/new_kernel/side_effect.yml
    - verify drift/new_kernel
    - side_effect drift/cards_changed/side_effect.yml
    - verify drift/cards_changed
    - side_effect drift/toolkit_removed/side_effect.yml
    - verify drift/toolkit_removed
    - side_effect drift/driver_too_old/side_effect.yml
    - verify drift/driver_too_old
    - verify switching
    - destroy
