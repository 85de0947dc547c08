---
argument_specs:
  main:
    short_description: Lift the compute limit of CMP 90HX mining cards, with cmp90hx_pwner
    description:
      - Does nothing unless enabled. Read the risks in docs/unlock.md first. It reboots only if C(gpufleet_reboot) is
        true.
      - Sets the fact C(cmp90hx_result), whose list C(waiting) says what is still to be done.
    options:
      cmp90hx_enabled:
        description: Install the unlock. V(false) leaves the host as it is, and does not undo an earlier unlock.
        type: bool
        default: false
      cmp90hx_state:
        description:
          - V(absent) removes what the role installed, and installs a stock driver. C(make down) does not do this,
            because it keeps drivers.
        choices: [present, absent]
        default: present
      cmp90hx_accept_driver_purge:
        description: Your consent to the purge of every NVIDIA driver package, and of the toolkit packages that need one.
        type: bool
        default: false
      cmp90hx_accept_other_cards:
        description:
          - Go ahead although the host has other NVIDIA cards. They get the patched driver too, which is untested. Cards
            older than Turing are refused even so.
        type: bool
        default: false
      cmp90hx_accept_other_release:
        description:
          - Go ahead on a release that cmp90hx_pwner does not list. It lists Debian 11 and 12, and Ubuntu 20.04 to
            24.04.
        type: bool
        default: false
      cmp90hx_gen2:
        description:
          - Raise the cards' links to PCIe Gen2, now and at each boot. That can take half an hour each time, and the
            servers start only afterwards.
        type: bool
        default: false
      cmp90hx_retry:
        description: Try again after the role has undone a failed installation. Give it for one run, with C(-e).
        type: bool
        default: false
      cmp90hx_source:
        description:
          - The C(git) repository of cmp90hx_pwner, and a C(commit) of eight or more digits. Only the short hash of the
            default is known.
        type: dict
        default:
          git: https://github.com/iatethelogs/cmp90hx_pwner.git
          commit: 73bc5ea4
      cmp90hx_nested_source:
        description:
          - The C(git) repository that cmp90hx_pwner itself clones, and a C(commit) of eight or more digits. The default
            may not be its newest commit.
        type: dict
        default:
          git: https://github.com/Wh1stle05/cmp90hx.git
          commit: 5b44a8c1
      cmp90hx_download_check:
        description:
          - The address of the driver that cmp90hx_pwner downloads. It has to answer before the old driver is purged.
            Change it if you choose a commit that installs another driver.
        default: https://download.nvidia.com/XFree86/Linux-x86_64/610.43.03/NVIDIA-Linux-x86_64-610.43.03.run
