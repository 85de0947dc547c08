---
- name: A new kernel arrives without its headers, and is booted
  hosts: three
  gather_facts: false
  tasks:
    - name: Install the kernel
      ansible.builtin.shell: |
        export DEBIAN_FRONTEND=noninteractive
        apt-get install --yes --no-install-recommends linux-image-cloud-amd64
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
