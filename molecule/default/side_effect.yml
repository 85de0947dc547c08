---
- name: See that check mode left the bare hosts bare
  hosts: fleet
  gather_facts: false
  tasks:
    - name: Look for anything that the roles make
      ansible.builtin.shell: |
        find /etc /opt /usr/share/keyrings /var/lib -name '*gpufleet*'
        grep gpufleet /etc/passwd || true
      register: traces
      changed_when: false
      failed_when: traces.stdout != ''
