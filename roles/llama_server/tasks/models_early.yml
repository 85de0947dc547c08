---
# While llama.cpp compiles. A host that does not compile has no converter yet, and only downloads what it will convert.
- name: Get the models that the checks found missing
  when: llama_server_state == 'present' and __llama_server_checked.missing_models | default([]) | length > 0
  block:
    - name: Add the user who converts
      ansible.builtin.import_tasks: user.yml

    - name: Get the models
      ansible.builtin.import_tasks: models.yml
      vars:
        __llama_server_lacking: "{{ __llama_server_checked }}"
        __llama_server_built: ""
        __llama_server_converter: "{{ __gpufleet_converter }}"

  # Other hosts may wait for this one's build, so the failure comes after it.
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        __llama_server_early: {failed: true, msg: "{{ ansible_failed_result.msg | default('A model could not be fetched.') }}"}
