---
- name: The owner updates the driver, and reboots
  hosts: three
  gather_facts: false
  tasks:
    - name: Install the update
      ansible.builtin.shell: |
        cd /srv/upstream/nvidia/updates/580.126.09
        dpkg --install lib*.deb nvidia-driver-cuda_*.deb nvidia-kernel-open-dkms_*.deb nvidia-persistenced_*.deb
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
