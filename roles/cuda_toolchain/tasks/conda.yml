---
- name: Install the toolkit and its GCC from conda-forge
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: conda
  vars:
    common_conda_path: "{{ __cuda_toolchain_toolkit.root }}"
    common_conda_packages: "{{ __cuda_toolchain_toolkit.packages + cuda_toolchain_extra_packages }}"
    # If this prefix exists, it has just failed the trial.
    common_conda_force: true
