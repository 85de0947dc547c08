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
          - V(unmanaged) changes nothing, and only checks that the driver answers.
          - V(absent) keeps the driver and removes the role's settings, except those that a driver installed by the role
            needs. V(purged) also removes a driver that the role brought to the host.
        choices: [present, unmanaged, absent, purged]
        default: present
      nvidia_driver_branch:
        description:
          - A driver branch, such as V(580). A driver of any other branch is replaced. V(auto) never replaces an installed
            driver.
        type: raw
        default: auto
      nvidia_driver_flavour:
        description: Which of NVIDIA's two kernel modules to use. If you name one, the other is replaced.
        choices: [auto, open, proprietary]
        default: auto
      nvidia_driver_source:
        description:
          - Where a new driver comes from. V(auto) takes the distribution's if it suits the cards, and NVIDIA's
            otherwise.
        choices: [auto, distribution, nvidia]
        default: auto
      nvidia_driver_hold:
        description:
          - Keep unattended-upgrades from updating the driver, and also the kernel if Ubuntu's signed modules are in
            use. With dnf, it blocks every update of the driver. The role's own repairs still go ahead, and the
            container toolkit is not held.
        type: bool
        default: false
      nvidia_driver_persistence:
        description:
          - Install NVIDIA's persistence daemon along with a driver, and run it wherever it is installed. Ubuntu's
            service for it leaves persistence mode off.
        type: bool
        default: true
