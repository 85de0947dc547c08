---
- name: Dress a Debian host as EL 9, since no EL image can be assumed
  hosts: el
  gather_facts: false
  tasks:
    - name: Install dnf, and what an EL host would get from its own repositories
      ansible.builtin.apt:
        name: [dnf, python3-dnf, rpm, gpg, patch, g++, cmake, ninja-build, ccache]
        install_recommends: false
        update_cache: true

    - name: Add the base repository
      ansible.builtin.copy:
        content: |
          [base]
          name=base
          baseurl=http://127.0.0.1:8000/nvidia/el-base
          gpgcheck=0
        dest: /etc/base.repo
        mode: "0644"

    - name: Take on the name, and hide apt
      ansible.builtin.shell: |
        set -e
        mkdir -p /etc/yum.repos.d /etc/dnf/vars
        mv /etc/base.repo /etc/yum.repos.d
        echo 9 > /etc/dnf/vars/releasever
        printf 'NAME="Rocky Linux"\nID=rocky\nID_LIKE="rhel centos fedora"\nVERSION_ID=9.6\n' > /usr/lib/os-release
        echo "Rocky Linux release 9.6" > /etc/redhat-release
        rm /etc/debian_version /usr/bin/apt-get
      changed_when: true
