---
- name: Join the hosts that share builds
  ansible.builtin.import_tasks: join.yml

- name: Decide where the build comes from
  gpufleet.lab._llama_cpp_assign:
  register: __llama_cpp_plan

- name: Share, compile or copy the build, and put it into service
  ansible.builtin.include_tasks: apply.yml
  when: __llama_cpp_plan.has_work or __llama_cpp_surveyed.new_tags | length > 0
