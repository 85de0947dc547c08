---
argument_specs:
  main:
    short_description: Reuse or install the CUDA toolkit and GCC that suit a host's cards
    description:
      - Never touches the driver or the default compiler. Sets the fact C(cuda_toolchain_result) to the chosen
        toolchain, and C(cuda_toolchain_used_overrides) to the overrides, which a later C(llama_cpp) role follows.
    options:
      cuda_toolchain_state:
        description:
          - V(absent) removes the toolkits that this role added, and NVIDIA's repository unless the driver needs it.
            Compilers stay, and so do packages that others depend on.
        choices: [present, absent]
        default: present
      cuda_toolchain_source:
        description:
          - V(auto) uses an installed toolkit if one fits, or else NVIDIA's repository, or else conda-forge.
          - V(nvidia) and V(conda) use only that source. V(installed) never installs a toolkit.
        choices: [auto, nvidia, conda, installed]
        default: auto
      cuda_toolchain_toolkit:
        description:
          - A version such as V("12.9"), a major version such as V(12), or the folder of an installed toolkit. Quote a
            version, because YAML reads 12.10 as 12.1.
        type: raw
        default: auto
      cuda_toolchain_host_compiler:
        description: The GCC for nvcc to use, as a major version such as V(13) or a path such as V(/usr/bin/g++-13).
        type: raw
        default: auto
      cuda_toolchain_architectures:
        description:
          - CMake's CUDA architectures, such as V([86-real, 89-real]). They must cover every card. By default each card
            gets its own machine code.
        type: raw
        default: []
      cuda_toolchain_cuda_flags:
        description: Further flags for nvcc.
        type: raw
        default: []
      cuda_toolchain_extra_packages:
        description:
          - Further packages to install along with a toolkit, from the same source, such as V(nccl). Adding one
            reinstalls a toolkit that came from conda-forge.
        type: list
        elements: str
        default: []
  for_build:
    short_description: Reuse or install the toolchain for a build that may serve several hosts
    description:
      - The C(llama_cpp) role calls this on the host that compiles.
    options:
      cuda_toolchain_build_order:
        description: The C(cards) and the C(driver) to plan for, in place of this host's own.
        type: dict
        required: true
      cuda_toolchain_build_overrides:
        description: The options of P(gpufleet.lab.toolchain_plan#filter), in place of the variables of C(main).
        type: dict
        required: true
