---
- name: Check every host first. If one fails, none is tuned; leave it out with --limit
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  # A host that is down or faulty may have left another with the last replica.
  any_errors_fatal: true
  tasks:
    # Always read anew: a result is stored with the cards and links of this moment.
    - name: Read the host
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read

    - name: Check the variables and the instances
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_tune
        tasks_from: preflight
      when: llama_tune_state == 'present'

# A host that fails ends the play, so a replica never goes out while another is still down.
- name: Measure the fastest settings, while the other hosts serve
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  serial: 1
  roles:
    - gpufleet.lab.llama_tune
