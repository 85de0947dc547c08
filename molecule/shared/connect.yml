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
  hosts: rig
  gather_facts: false
  tasks:
    - name: Install the file server
      ansible.builtin.copy:
        content: |
          [Service]
          ExecStart=/usr/bin/python3 -m http.server -b 127.0.0.1 -d /srv/upstream 8000
          [Install]
          WantedBy=multi-user.target
        dest: /etc/systemd/system/upstream.service
        mode: "0644"

    - name: Start the file server
      ansible.builtin.command: systemctl enable --now upstream  # noqa: command-instead-of-module
      when: rig_init | default('systemd') != 'sshd'
      changed_when: true
