---
- name: Add NVIDIA's repository
  ansible.builtin.include_role:
    name: gpufleet.lab.nvidia_repository
  vars:
    nvidia_repository_source: "{{ __cuda_toolchain_repository }}"
    nvidia_repository_use: toolkit

- name: List the toolkits that it offers
  gpufleet.lab._cuda_packages_info:
    question: offers
    repository: "{{ __cuda_toolchain_repository }}"
  register: __cuda_toolchain_listed

- name: Keep the offers for the plan
  ansible.builtin.set_fact:
    __cuda_toolchain_offers: "{{ __cuda_toolchain_listed.answer }}"
