---
# Each step teaches something (what a repository offers, whether a toolkit works), so the plan is made anew after it.
# The module fails rather than name a step twice, which ends the recursion.
- name: Plan the toolchain and try it
  gpufleet.lab._cuda_next_step:
    overrides: "{{ __cuda_toolchain_overrides }}"
    offers: "{{ __cuda_toolchain_offers }}"
    extra_packages: "{{ cuda_toolchain_extra_packages }}"
    order: "{{ __cuda_toolchain_order }}"
    done: "{{ __cuda_toolchain_done }}"
  register: __cuda_toolchain_next

- name: Take the next step
  ansible.builtin.include_tasks: step.yml
  when: __cuda_toolchain_next.due
