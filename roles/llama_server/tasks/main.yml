---
- name: Remove the servers
  ansible.builtin.include_tasks: absent.yml
  when: llama_server_state == 'absent'

- name: Run the servers
  when: llama_server_state == 'present'
  block:
    - name: Check everything that needs no build
      ansible.builtin.include_tasks: preflight.yml
      when: not __gpufleet_playbook_checks | default(false)

    - name: Set up the tunnel and the workers, on the hosts that borrow or lend a card
      ansible.builtin.include_tasks: remote.yml
      when: __llama_server_checked.ends | default([]) | length > 0

    - name: Compare the instances with the inventory, and get an answer from each if nothing is due
      gpufleet.lab._llama_server:
        step: compare
        inventory: "{{ __llama_server_inventory }}"
        binary: "{{ llama_server_binary }}"
        units: "{{ __llama_server_units }}"
        is_due: "{{ __gpufleet_playbook_adds is defined }}"
        converter: {path: "{{ __llama_server_converter_dir }}", packages: "{{ __llama_server_converter_packages }}"}
      register: __llama_server_found

    - name: Make the changes
      ansible.builtin.include_tasks: apply.yml
      when: __llama_server_found.due

    - name: Take back the cards that are no longer lent
      ansible.builtin.import_tasks: unlend.yml
      when: __llama_server_found.has_workers | default(false)

    - name: Keep the endpoints and answers, unless the driver waits for a reboot
      ansible.builtin.set_fact:
        llama_server_result: "{{ __llama_server_made if __llama_server_found.due else __llama_server_found.instances }}"
      vars:
        __llama_server_made: "{{ __llama_server_turn.instances | default(__llama_server_started.instances | default({})) }}"
      when: __llama_server_found.instances is defined
