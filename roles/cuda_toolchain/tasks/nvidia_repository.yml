---
- name: Add NVIDIA's repository
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: nvidia_source
  vars:
    common_repository: "{{ __cuda_toolchain_repository }}"
    common_repository_use: toolkit

- name: Keep the offers for the plan
  ansible.builtin.set_fact:
    __cuda_toolchain_offers: "{{ __common_nvidia_offers.answer }}"
