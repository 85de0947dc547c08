---
argument_specs:
  main:
    short_description: The variables that several roles and playbooks share
    description:
      - This role has no tasks, and you do not need to run it. Set its variables in your inventory like any others.
    options:
      gpufleet_hosts:
        description:
          - The hosts or groups that the playbooks act on. Give it with C(-e) or on an C(import_playbook), because it is
            read before the inventory's variables are.
        type: raw
        default: all
      gpufleet_plan_file:
        description:
          - A file on the controller to which the C(plan) playbook also writes what it shows, as JSON. A relative path
            starts from the current folder, and an empty value writes no file.
        default: ""
      gpufleet_status_file:
        description:
          - A file on the controller to which the C(status) playbook also writes what it shows, as JSON. A relative path
            starts from the current folder, and an empty value writes no file.
        default: ""
      gpufleet_init_dir:
        description: The folder on the controller to which the C(init) playbook writes. It must be empty, or not exist.
        default: inventory
      gpufleet_pause:
        description:
          - What the C(pause) and C(resume) playbooks act on, as a list or with commas. Each entry is an instance's
            name, a card's name, PCI address or UUID, or V(all). With none, C(resume) ends every pause.
        type: raw
        default: []
      gpufleet_pause_for:
        description: How long a pause lasts, such as V(45m) or V(3h). By default it lasts until it is resumed.
        default: ""
      gpufleet_fit:
        description: The model that the C(fit) playbook estimates, as a repository on Hugging Face or a path on the host.
        default: ""
      gpufleet_logs:
        description: Whose log the C(logs) playbook shows. That is an instance's name, V(gateway) or V(governor).
        default: ""
      gpufleet_logs_lines:
        description: How many lines the C(logs) playbook shows for each host, up to 10000.
        type: int
        default: 50
      gpufleet_add:
        description: The model for the C(add) playbook, as a name on the hub or a path on a host.
      gpufleet_add_name:
        description: The name under which it is served. By default that comes from the repository or the file.
      gpufleet_add_host:
        description: The hosts that it may go to, with commas between them. By default it may go to any.
      gpufleet_adopt_from:
        description: >-
          What the C(adopt) playbook reads in place of searching the hosts. It is a command line, a folder of models on the hosts,
          or a start script, preset file or llama-swap configuration on the controller.
      gpufleet_adopt_file:
        description: The file on the controller to which that playbook adds its entries. A folder gets a file for each host.
      gpufleet_prune_confirm:
        description: Let the C(prune) playbook remove what it would otherwise only list.
        type: bool
        default: false
      gpufleet_reboot:
        description: Allow a host to be rebooted when a driver or an unlock needs that.
        type: bool
        default: false
      gpufleet_reboot_timeout:
        description: How long to wait for a host to come back from a reboot, in seconds or as V(15m).
        type: raw
        default: 900
      gpufleet_ignored_cards:
        description:
          - Cards to leave out of the choice of driver, the build, the cooling and the servers, as a list of UUIDs, PCI
            addresses or names. An entry that matches no card of any host gives a warning.
          - The governor lets go of these cards, so that a virtual machine can take them. docs/cooling.md lists the
            exceptions.
        type: raw
        default: []
      gpufleet_expected_links:
        description:
          - The PCIe link that a card should have, so that the doctor judges it against that. This is a mapping from a
            card's UUID, PCI address or name to the keys below.
        type: raw
        default: {}
        options:
          generation:
            description: The PCIe generation, from 1 to 6.
            type: int
          width:
            description: The number of lanes, from 1 to 32.
            type: int
      gpufleet_toolkit_paths:
        description: Further folders on the host in which to look for a CUDA toolkit.
        type: list
        elements: str
        default: []
      gpufleet_conda_channel:
        description: The conda-forge channel, or the address of a mirror of it.
        default: conda-forge
      gpufleet_nvidia_url:
        description:
          - The address of NVIDIA's package repositories, or of a mirror. It is used for both drivers and toolkits.
        default: https://developer.download.nvidia.com/compute/cuda/repos
      gpufleet_nvidia_key_fingerprint:
        description:
          - The fingerprint, of 40 hexadecimal digits, that the signing key of NVIDIA's repository must have. V(auto)
            uses the one that the collection knows for the distribution. It knows none for EL 10 and Fedora 43.
        default: auto
