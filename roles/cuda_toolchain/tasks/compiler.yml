---
- name: Install GCC beside the system's
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: ["{{ __cuda_toolchain_next.plan.host_compiler.package }}"]
