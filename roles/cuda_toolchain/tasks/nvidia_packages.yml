---
- name: Simulate the installation, and refuse one that touches the driver
  gpufleet.lab._cuda_packages_info:
    question: additions
    repository: "{{ __cuda_toolchain_repository }}"
    packages: "{{ __cuda_toolchain_toolkit.packages + cuda_toolchain_extra_packages }}"
  register: __cuda_toolchain_additions

- name: Make the folder of installed packages
  ansible.builtin.file:
    path: "{{ __cuda_toolchain_records }}/v1"
    state: directory
    mode: "0755"

# An empty file for each, written first, so that removal knows them even after an interrupted run.
- name: Note the toolkit's packages that are new to this host
  ansible.builtin.file:
    path: "{{ __cuda_toolchain_records }}/v1/{{ item }}"
    state: touch
    mode: "0644"
  loop: "{{ __cuda_toolchain_additions.answer | select('match', __cuda_toolchain_package_names) }}"

# One name carries several nvcc builds, and `present` would keep one that miscompiles.
- name: Install the toolkit's packages  # noqa: package-latest
  ansible.builtin.package:
    name: "{{ __cuda_toolchain_toolkit.packages + cuda_toolchain_extra_packages }}"
    state: latest
    use: "{{ __cuda_toolchain_repository.manager }}"
  module_defaults:
    ansible.builtin.apt: {install_recommends: false, fail_on_autoremove: true, lock_timeout: 600}
    ansible.builtin.dnf: {install_weak_deps: false}
  timeout: 7200
