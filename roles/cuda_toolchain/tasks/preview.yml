---
- name: Plan the toolchain, try it, and note what it lacks
  gpufleet.lab._plan_toolchain:
    gpu: "{{ ansible_facts.gpu }}"
    overrides: "{{ __cuda_toolchain_overrides }}"
    extra_packages: "{{ cuda_toolchain_extra_packages }}"
    order: "{{ __cuda_toolchain_order }}"
  register: __cuda_toolchain_next

- name: Keep the plan for the build
  ansible.builtin.set_fact:
    cuda_toolchain_result: "{{ __cuda_toolchain_next.plan }}"
