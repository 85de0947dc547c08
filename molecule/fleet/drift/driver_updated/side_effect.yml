---
- name: An unattended upgrade replaces the driver under running servers
  hosts: one:two
  gather_facts: false
  tasks:
    - name: Install the update
      ansible.builtin.shell: |
        cd /srv/upstream/nvidia/updates/580.105.08
        dpkg --install lib*.deb nvidia-driver-cuda_*.deb nvidia-kernel-open-dkms_*.deb nvidia-persistenced_*.deb
      changed_when: true
