---
argument_specs:
  main:
    short_description: Reuse or install the CUDA toolkit and GCC that suit a host's cards
    description:
      - Never touches the driver or the default compiler. Sets the fact C(cuda_toolchain_result) to the plan.
    options:
      cuda_toolchain_state:
        description: V(absent) removes the toolkits and the repository that this role added. Compilers stay.
        choices: [present, absent]
        default: present
      cuda_toolchain_source:
        description:
          - V(auto) takes an installed toolkit, else NVIDIA's repository, else conda-forge.
          - V(nvidia) and V(conda) keep to that kind. V(installed) never installs a toolkit.
        choices: [auto, nvidia, conda, installed]
        default: auto
      cuda_toolchain_toolkit:
        description: A version such as V("12.9"), a major version, or the folder of an installed toolkit.
        type: raw
        default: auto
      cuda_toolchain_host_compiler:
        description: A GCC major version, or the path of a C(g++).
        type: raw
        default: auto
      cuda_toolchain_architectures:
        description: CMake architectures, which must cover every card. Empty means machine code for each card.
        type: raw
        default: []
      cuda_toolchain_cuda_flags:
        description: Further flags for nvcc.
        type: raw
        default: []
      cuda_toolchain_extra_packages:
        description: Packages, such as NCCL's, to add from the same source whenever the role installs a toolkit.
        type: list
        elements: str
        default: []
