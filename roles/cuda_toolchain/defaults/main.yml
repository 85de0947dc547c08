---
cuda_toolchain_state: present
cuda_toolchain_source: auto
cuda_toolchain_toolkit: auto
cuda_toolchain_host_compiler: auto
cuda_toolchain_architectures: []
cuda_toolchain_cuda_flags: []
cuda_toolchain_extra_packages: []
