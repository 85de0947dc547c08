---
- name: Compare the tunnel and the workers with the inventory
  when: llama_server_state == 'present' and __llama_server_checked.ends | length > 0
  block:
    - name: Make a dry run of them
      ansible.builtin.include_tasks: remote.yml

    - name: Note their changes
      gpufleet.lab._plan_add:
        packages: "{{ __llama_server_tunnel.lacks.programs }}"
        reason: the tunnel for remote cards needs that
        changes: "{{ __llama_server_tunnel.changes + __llama_server_lent.changes | default([]) }}"
        notes: "{{ __llama_server_lent.notes | default([]) }}"

- name: Compare the instances and their models with the inventory
  gpufleet.lab._plan_servers:
    present: "{{ llama_server_state == 'present' }}"
    inventory: "{{ __llama_server_inventory }}"
    gpu: "{{ ansible_facts.gpu }}"
    binary: "{{ llama_server_binary }}"
    files: "{{ __llama_server_files }}"
    converter: "{{ __llama_server_converter_packages }}"

- name: Look for workers to remove
  ansible.builtin.import_tasks: unlend.yml

- name: Note their removal  # noqa: no-handler
  gpufleet.lab._plan_add:
    changes: "{{ __llama_server_unlent.changes }}"
  when: __llama_server_unlent is changed
