---
- name: Ask which build this host gets
  gpufleet.lab._llama_cpp:
    step: receive
    assigned: "{{ __llama_cpp_plan }}"
  register: __llama_cpp_received

- name: Copy the build from the controller's cache
  gpufleet.lab._llama_cpp:
    step: import
    prefix: "{{ __llama_cpp_prefix }}"
    fingerprint: "{{ __llama_cpp_name }}"
    cache_dir: "{{ llama_cpp_cache_dir }}"
    changes: "{{ __llama_cpp_received.changes | selectattr('action', 'eq', 'copy') }}"
  timeout: 7200
  when:
    - __llama_cpp_plan.origin != 'own'
    - __llama_cpp_plan.order is none or __llama_cpp_elsewhere

- name: Prove the build, and switch to it
  when: __llama_cpp_plan.origin == 'own' or not lookup('gpufleet.lab._dry_run')
  block:
    - name: Read the binary's device code
      gpufleet.lab.cuda_binary_info:
        path: "{{ __llama_cpp_path }}/bin"
        compute_capabilities: "{{ __llama_cpp_plan.hardware.compute_capabilities }}"
        driver_cuda: "{{ __llama_cpp_plan.hardware.driver_cuda }}"
      register: __llama_cpp_binary
      when: __llama_cpp_plan.hardware is not none

    - name: Refuse a build that lacks code for a card
      ansible.builtin.fail:
        msg: >-
          {{ __llama_cpp_binary.problems | join(' ') }} The build in service is untouched.
          Check whether a patch or llama_cpp_cmake_options overrides the architectures.
      when: __llama_cpp_binary.problems | default([]) | length > 0

    - name: Point `current` at the build, and prune the old ones
      gpufleet.lab._llama_cpp_switch:
        prefix: "{{ __llama_cpp_prefix }}"
        fingerprint: "{{ __llama_cpp_name }}"
        name: "{{ __llama_cpp_label }}"
        reason: "{{ __llama_cpp_plan.reason }}"
      # A compile has shown the same difference already.
      diff: "{{ ansible_diff_mode and __llama_cpp_plan.order is none }}"
      when: __llama_cpp_name != __llama_cpp_surveyed.survey.current
