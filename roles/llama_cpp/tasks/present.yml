---
- name: Check the variables
  ansible.builtin.include_tasks: preflight.yml
  when: not __gpufleet_playbook_checks | default(false)

- name: Join the hosts that share builds
  ansible.builtin.import_tasks: join.yml

- name: Decide where the build comes from
  gpufleet.lab._llama_cpp_assign:
  register: __llama_cpp_plan

- name: Share, compile or copy the build, and put it into service
  ansible.builtin.include_tasks: apply.yml
  when: __llama_cpp_plan.has_work

- name: Keep the build's folder, so that a dry run of the servers sees the build to come
  ansible.builtin.set_fact:
    llama_cpp_result:
      path: "{{ __llama_cpp_path }}"
      fingerprint: "{{ __llama_cpp_name }}"
      origin: "{{ __llama_cpp_plan.origin }}"
  when: __llama_cpp_plan.origin != 'none'
