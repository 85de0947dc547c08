---
# Heads and lenders go through these tasks together, and each step reads what the other hosts told in the one before.
- name: Keep the tunnel's programs and keys
  gpufleet.lab._llama_remote: &tunnel
    step: tunnel
    ends: "{{ __llama_server_checked.ends }}"
    units: "{{ __llama_server_units }}"
    inventory: "{{ __llama_server_inventory }}"
  register: __llama_server_tunnel

- name: Add what the host lacks for that, and try again
  when: __llama_server_tunnel.is_blocked
  block:
    - name: Install HAProxy
      ansible.builtin.include_role:
        name: gpufleet.lab.host_haproxy
      when: "'haproxy' in __llama_server_tunnel.lacks.programs"

    - name: Install the other programs
      ansible.builtin.include_role:
        name: gpufleet.lab.host_packages
      vars:
        host_packages_names: "{{ __llama_server_tunnel.lacks.programs | reject('eq', 'haproxy') }}"
      when: __llama_server_tunnel.lacks.programs | reject('eq', 'haproxy') | length > 0

    - name: Add the users
      ansible.builtin.include_tasks: user.yml
      vars:
        __llama_server_new_user: "{{ item }}"
      loop: "{{ __llama_server_tunnel.lacks.users }}"

    - name: Write the tunnel's programs and keys
      gpufleet.lab._llama_remote: *tunnel

- name: Run a worker for each card that is lent
  gpufleet.lab._llama_remote:
    step: lend
    inventory: "{{ __llama_server_inventory }}"
    binary: "{{ llama_server_binary }}"
    units: "{{ __llama_server_units }}"
  throttle: 1
  register: __llama_server_lent
  when: "'worker' in __llama_server_checked.ends"
