---
argument_specs:
  main:
    short_description: Lift the limit on FP16 and BF16 matrix speed of GeForce cards, with gpu-unlock
    description:
      - Does nothing unless enabled. Read the risks in docs/unlock.md first. It reboots only if C(gpufleet_reboot) is
        true.
      - Sets the fact C(gpu_unlock_result), with the cards to unlock (C(targets)), the C(reasons) for that choice, and
        what is still C(waiting).
    options:
      gpu_unlock_enabled:
        description: Install the unlock. V(false) leaves the host as it is, and does not undo an earlier unlock.
        type: bool
        default: false
      gpu_unlock_state:
        description: V(absent) undoes all that the role did, whether or not it is enabled. Build tools stay.
        choices: [present, absent]
        default: present
      gpu_unlock_cards:
        description:
          - The cards to unlock, as a list of UUIDs, PCI addresses or names. V(all) is every card whose device ID
            gpu-unlock lists. Naming a card that it does not list is an error.
        type: raw
        default: all
      gpu_unlock_experimental:
        description:
          - Also unlock the cards whose support is experimental. These are RTX 20 and 40 cards, and a CMP 90HX that the
            C(cmp90hx) role does not manage.
        type: bool
        default: false
      gpu_unlock_resume:
        description: Unlock the cards again after a suspend to RAM. Hibernation undoes the unlock either way.
        type: bool
        default: true
      gpu_unlock_keep_powered:
        description: Turn off the driver's idle power-off, which undoes the unlock on laptops.
        type: bool
        default: false
      gpu_unlock_probe:
        description:
          - Verify the unlock on every run by measuring the idle cards, instead of relying on the kernel log alone.
        type: bool
        default: false
      gpu_unlock_retry:
        description:
          - Try again after the role has withdrawn an unlock that left a card unusable. Give it for one run, with C(-e).
        type: bool
        default: false
      gpu_unlock_source:
        description: The C(git) repository of gpu-unlock, and a full C(commit). The default is version 2.0.0.
        type: dict
        default:
          git: https://github.com/Zagitta/gpu-unlock.git
          commit: 7eb51bccae0a0b7e599e084d971170e9a1e82d0c
      gpu_unlock_inputs_dir:
        description:
          - A folder on the host that already holds the files of O(gpu_unlock_inputs), so that they are not downloaded.
        default: ""
      gpu_unlock_inputs:
        description: The two NVIDIA files that the unlock's firmware is made from, each with its C(url) and C(sha256).
        type: list
        elements: dict
        default:
          - url: https://download.nvidia.com/XFree86/NVIDIA-kernel-module-source/NVIDIA-kernel-module-source-610.43.03.tar.xz
            sha256: 7e118923c7a23edc36114d63273a46e3e04e9af98695a42203e7ac2dfe9fc1dc
          - url: https://download.nvidia.com/XFree86/Linux-x86_64/610.43.03/NVIDIA-Linux-x86_64-610.43.03-no-compat32.run
            sha256: e084451db730a6df29d3d74f655749c4d236e3c945f7d94b5205e84318fe2f90
