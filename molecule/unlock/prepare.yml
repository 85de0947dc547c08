---
- name: Connect the hosts
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Give a host a real GRUB, less the one program that needs a disk
  hosts: gamer
  gather_facts: false
  tasks:
    - name: Install GRUB, and boot by it
      ansible.builtin.shell: |
        set -e
        apt-get install --yes --no-install-recommends grub2-common
        dpkg-divert --rename /usr/sbin/grub-probe
        printf '#!/bin/sh\ncase "$*" in *=device*) echo /dev/vda1 ;; *=fs_*) ;; *=fs*) echo ext2 ;; esac\n' > /usr/sbin/grub-probe
        chmod +x /usr/sbin/grub-probe
        mkdir -p /boot/grub /etc/default/grub.d
        echo 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"' > /etc/default/grub
        echo 'GRUB_CMDLINE_LINUX_DEFAULT="loglevel=4"' > /etc/default/grub.d/50-cloud.cfg
        update-grub
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
