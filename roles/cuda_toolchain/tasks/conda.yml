---
- name: Install the toolkit and its GCC from conda-forge
  ansible.builtin.include_role:
    name: gpufleet.lab.host_conda
  vars:
    host_conda_path: "{{ __cuda_toolchain_toolkit.root }}"
    host_conda_packages: "{{ __cuda_toolchain_toolkit.packages + cuda_toolchain_extra_packages }}"
    # If this prefix exists, it has just failed the trial.
    host_conda_force: true
