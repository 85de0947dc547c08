---
- name: Install GCC beside the system's
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: packages
  vars:
    common_packages: ["{{ __cuda_toolchain_next.plan.host_compiler.package }}"]
