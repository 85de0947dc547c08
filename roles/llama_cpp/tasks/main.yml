---
- name: Remove the builds
  ansible.builtin.include_tasks: absent.yml
  when: llama_cpp_state == 'absent'

- name: Keep, copy or compile the builds
  when: llama_cpp_state == 'present'
  block:
    - name: Check the variables
      ansible.builtin.include_tasks: preflight.yml
      when: not __gpufleet_playbook_checks | default(false)

    - name: Keep, copy or compile the main build
      ansible.builtin.import_tasks: build.yml

    - name: Keep the build's folder, so that a dry run of the servers sees the build to come
      ansible.builtin.set_fact:
        llama_cpp_result:
          path: "{{ __llama_cpp_path }}"
          fingerprint: "{{ __llama_cpp_name }}"
          origin: "{{ __llama_cpp_plan.origin }}"
          builds: {}
      when: __llama_cpp_plan.origin != 'none'

    - name: Do the same for each named build
      ansible.builtin.include_tasks: named.yml
      loop: "{{ llama_cpp_builds | default({}, true) | sort }}"
      loop_control:
        loop_var: __llama_cpp_named
