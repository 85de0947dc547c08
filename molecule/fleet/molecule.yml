---
# Hosts that pass for machines: drivers, reboots, shared builds, and each kind of drift.
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - converge
    - idempotence
    - verify tests/test_converged.py tests/test_sharing.py tests/test_interruptions.py
    - side_effect side_effects/driver_updated.yml
    - verify tests/test_drift_driver_updated.py
    - side_effect side_effects/driver_updated_and_rebooted.yml
    - verify tests/test_drift_driver_updated_and_rebooted.py
    - side_effect side_effects/new_kernel.yml
    - verify tests/test_drift_new_kernel.py
    - side_effect side_effects/cards_changed.yml
    - verify tests/test_drift_cards_changed.py
    - side_effect side_effects/toolkit_removed.yml
    - verify tests/test_drift_toolkit_removed.py
    - side_effect side_effects/driver_too_old.yml
    - verify tests/test_drift_driver_too_old.py tests/test_switching.py
    - destroy
