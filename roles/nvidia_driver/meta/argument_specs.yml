---
argument_specs:
  main:
    short_description: Keep, install or switch the NVIDIA driver that suits a host's cards
    description:
      - Keeps a driver that works, and repairs its kernel module. It reboots only if C(gpufleet_reboot) is true.
      - Sets the fact C(nvidia_driver_result) to the plan, with the list C(waiting).
    options:
      nvidia_driver_state:
        description:
          - V(unmanaged) only checks that the driver answers.
          - V(absent) removes the role's settings, and keeps the driver. V(purged) also removes a driver that the role
            brought to the host.
        choices: [present, unmanaged, absent, purged]
        default: present
      nvidia_driver_branch:
        description: A branch such as V(580), which replaces a driver of any other. V(auto) never replaces one.
        type: raw
        default: auto
      nvidia_driver_flavour:
        description: The kernel module. Naming one replaces the other.
        choices: [auto, open, proprietary]
        default: auto
      nvidia_driver_source:
        description: Where a new driver comes from. V(auto) takes the distribution's if it fits, else NVIDIA's.
        choices: [auto, distribution, nvidia]
        default: auto
      nvidia_driver_hold:
        description: Keep unattended upgrades away from the driver.
        type: bool
        default: false
      nvidia_driver_persistence:
        description: Install the persistence daemon along with a driver, and run it wherever it is installed.
        type: bool
        default: true
