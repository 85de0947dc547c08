---
argument_specs:
  main:
    short_description: Deploy, verify and roll back gpu-unlock
    description:
      - Does nothing unless enabled. docs/unlock.md has the risks. It reboots only if C(gpufleet_reboot) is true.
      - Sets the fact C(gpu_unlock_result), with C(targets), C(reasons) and C(waiting).
    options:
      gpu_unlock_enabled:
        description: Deploy it. V(false) leaves the host as it is.
        type: bool
        default: false
      gpu_unlock_state:
        description: V(absent) undoes all that the role did, whether it is enabled or not.
        choices: [present, absent]
        default: present
      gpu_unlock_cards:
        description: UUIDs, PCI addresses or name patterns. V(all) is every card that can be unlocked.
        type: raw
        default: all
      gpu_unlock_experimental:
        description: Also unlock the cards whose support is experimental.
        type: bool
        default: false
      gpu_unlock_resume:
        description: Unlock again after a suspend to RAM.
        type: bool
        default: true
      gpu_unlock_keep_powered:
        description: Turn off the driver's idle power-off, which undoes the unlock on laptops.
        type: bool
        default: false
      gpu_unlock_probe:
        description: Verify by measuring the idle targets, on every run.
        type: bool
        default: false
      gpu_unlock_retry:
        description: Set the targets again after the role has taken them out. Give it for one run.
        type: bool
        default: false
      gpu_unlock_source:
        description: Upstream's repository, and a full commit.
        type: dict
        default:
          git: https://github.com/Zagitta/gpu-unlock.git
          commit: 7eb51bccae0a0b7e599e084d971170e9a1e82d0c
      gpu_unlock_inputs_dir:
        description: A folder on the host that holds NVIDIA's two files, so that they are not downloaded.
        default: ""
      gpu_unlock_inputs:
        description: NVIDIA's files that the firmware is made from, each with its C(url) and C(sha256).
        type: list
        elements: dict
        default:
          - url: https://download.nvidia.com/XFree86/NVIDIA-kernel-module-source/NVIDIA-kernel-module-source-610.43.03.tar.xz
            sha256: 7e118923c7a23edc36114d63273a46e3e04e9af98695a42203e7ac2dfe9fc1dc
          - url: https://download.nvidia.com/XFree86/Linux-x86_64/610.43.03/NVIDIA-Linux-x86_64-610.43.03-no-compat32.run
            sha256: e084451db730a6df29d3d74f655749c4d236e3c945f7d94b5205e84318fe2f90
