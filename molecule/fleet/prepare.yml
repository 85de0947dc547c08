---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Let nouveau take the cards of two hosts
  hosts: one:two
  gather_facts: false
  tasks:
    - name: Bind it now, and at each boot
      ansible.builtin.shell: |
        touch /etc/rig-nouveau
        ln -s ../../drivers/nouveau /sys/bus/pci/devices/0000:01:00.0/driver
      changed_when: true

- name: Cut one host off
  hosts: four
  gather_facts: false
  tasks:
    - name: Remove its route and its upstreams
      ansible.builtin.shell: ip route delete default && systemctl disable --now upstream
      changed_when: true
