---
- name: Stop if the host that was to compile has failed
  ansible.builtin.fail:
    msg: The build for this host failed in the tasks of {{ __llama_cpp_plan.leader }}. The build in service is untouched.
  when: __llama_cpp_plan.origin == 'compile' and __llama_cpp_plan.leader not in ansible_play_batch

- name: Keep the build's folder, so that a dry run of the servers sees the build to come
  ansible.builtin.set_fact:
    llama_cpp_result:
      path: "{{ __llama_cpp_prefix }}/builds/{{ __llama_cpp_name }}"
      fingerprint: "{{ __llama_cpp_name }}"
      origin: "{{ __llama_cpp_plan.origin }}"

- name: Copy the build from the controller's cache
  gpufleet.lab._llama_cpp_import:
    prefix: "{{ __llama_cpp_prefix }}"
    fingerprint: "{{ llama_cpp_result.fingerprint }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
  timeout: 7200
  when:
    - __llama_cpp_plan.origin != 'own'
    - __llama_cpp_plan.order is none or __llama_cpp_elsewhere

- name: Prove the build, and switch to it
  when: __llama_cpp_plan.origin == 'own' or not ansible_check_mode
  block:
    - name: Read the binary's device code
      gpufleet.lab.cuda_binary_info:
        path: "{{ llama_cpp_result.path }}/bin"
        compute_capabilities: "{{ __llama_cpp_plan.compute_capabilities }}"
        driver_cuda: "{{ __llama_cpp_plan.driver_cuda }}"
      register: __llama_cpp_binary
      when: __llama_cpp_plan.compute_capabilities | length > 0

    - name: Refuse a build that lacks code for a card
      ansible.builtin.fail:
        msg: >-
          {{ __llama_cpp_binary.problems | join(' ') }} The build in service is untouched.
          Check whether a patch or llama_cpp_cmake_options overrides the architectures.
      when: __llama_cpp_binary.problems | default([]) | length > 0

    - name: Point `current` at the build, and prune the old ones
      gpufleet.lab._llama_cpp_switch:
        prefix: "{{ __llama_cpp_prefix }}"
        fingerprint: "{{ llama_cpp_result.fingerprint }}"
      # A compile has shown the same difference already.
      diff: "{{ ansible_diff_mode and __llama_cpp_plan.order is none }}"
      when: llama_cpp_result.fingerprint != __llama_cpp_surveyed.survey.current
