---
- name: Install the converter's Python packages
  ansible.builtin.include_role:
    name: gpufleet.lab.host_conda
  vars:
    host_conda_path: "{{ __llama_server_converter_dir }}"
    host_conda_packages: "{{ __llama_server_converter_packages }}"
  when: __llama_server_lacking.missing_models | selectattr('convert') | list | length > 0

- name: Make folders for the models from the controller
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ __llama_server_lacking.uploads | map(attribute='dest') | map('dirname') | unique }}"

- name: Copy models from the controller
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  diff: false
  timeout: 86400
  loop: "{{ __llama_server_lacking.uploads }}"

- name: Download, convert and check the models
  gpufleet.lab._llama_server:
    step: fetch
    models: "{{ __llama_server_lacking.missing_models }}"
    inventory: "{{ __llama_server_inventory }}"
    binary: "{{ __llama_server_built }}"
    converter:
      python: "{{ __llama_server_converter_dir }}/bin/python"
      script: "{{ __llama_server_converter and __llama_server_converter ~ '/convert_hf_to_gguf.py' }}"
      user: "{{ __llama_server_user }}"
