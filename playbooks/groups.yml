---
- name: Put hosts into groups by their cards
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Gather what is missing
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts

    - name: Join the groups
      ansible.builtin.group_by:
        key: "{{ item }}"
      loop: "{{ ansible_facts.gpu | gpufleet.lab.gpu_groups(gpufleet_ignored_cards | default([])) }}"
      changed_when: false
