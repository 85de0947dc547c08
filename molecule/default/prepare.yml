---
- name: Connect the bare hosts
  hosts: rig
  gather_facts: false
  tasks:
    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: 120

    - name: Trust the authorities that this machine trusts, in case it is behind a caching proxy
      ansible.builtin.copy:
        src: /etc/ssl/certs/ca-certificates.crt
        dest: /usr/local/share/ca-certificates/controller.crt
        mode: "0644"

    - name: Add them to the bundle
      ansible.builtin.command: update-ca-certificates
      changed_when: true

    - name: Point Python's clients at the bundle
      ansible.builtin.copy:
        content: |
          PIP_CERT=/etc/ssl/certs/ca-certificates.crt
          SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
        dest: /etc/environment
        mode: "0644"

    - name: Log in again, to pick that up
      ansible.builtin.meta: reset_connection

- name: Serve the stand-in upstreams on each host's loopback
  hosts: fleet
  gather_facts: false
  tasks:
    - name: Start the file server
      ansible.builtin.command: systemd-run --unit=upstream python3 -m http.server -b 127.0.0.1 -d /srv/upstream 8000
      changed_when: true

- name: Give one host a past
  hosts: desk
  gather_facts: false
  tasks:
    - name: Put an old nvcc first on PATH, which tells its version and compiles nothing
      ansible.builtin.copy:
        content: |
          #!/bin/sh
          [ "$1" = --version ] && echo "Cuda compilation tools, release 12.0, V12.0.140"
        dest: /usr/bin/nvcc
        mode: "0755"

    - name: Add a dead package source, as stock Proxmox has
      ansible.builtin.copy:
        content: |
          deb http://127.0.0.1:8000/dead bookworm main
        dest: /etc/apt/sources.list.d/dead.list
        mode: "0644"

- name: Dress a Debian host as EL 9, since no EL image can be assumed
  hosts: rack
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
