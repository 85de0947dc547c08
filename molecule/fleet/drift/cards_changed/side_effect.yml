---
- name: An RTX 5060 Ti joins the RTX 3060
  hosts: one
  gather_facts: false
  tasks:
    - name: Plug it in
      ansible.builtin.shell: |
        echo desk-packaged > /etc/rig-cards
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
