---
- name: Tell the other hosts what this one would need, with the driver that is to come
  ansible.builtin.import_tasks: join.yml
  vars:
    __llama_cpp_planned_gpu: "{{ lookup('gpufleet.lab._planned_facts') }}"

- name: Decide where the build would come from
  gpufleet.lab._plan_assign:
  register: __llama_cpp_plan

- name: Plan the compile, here or on the build host
  ansible.builtin.include_tasks: preview_compile.yml
  when: __llama_cpp_plan.order is not none

- name: Stop if the host that is to compile cannot
  gpufleet.lab._llama_cpp_compiled:
    leader: "{{ __llama_cpp_plan.leader }}"
  when: __llama_cpp_plan.origin == 'compile'

- name: Plan the copy and the switch
  gpufleet.lab._plan_build:
