---
- name: Look for misspelt variables
  gpufleet.lab._check_spelling:

- name: Run the gateway
  ansible.builtin.import_tasks: run.yml

- name: Install HAProxy if it is missing, and run the gateway then
  ansible.builtin.include_tasks: install.yml
  when:
    - __llama_gateway_run.needs_haproxy and not ansible_check_mode
    # After a failure on this host, its package manager may be half way through a driver.
    - inventory_hostname in ansible_play_hosts

- name: Keep the endpoint and the replicas' states
  ansible.builtin.set_fact:
    llama_gateway_result: "{{ __llama_gateway_run.gateway }}"
  when: __llama_gateway_run.gateway is defined
