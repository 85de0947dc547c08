---
- name: Connect the host
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Simulate the management library
  ansible.builtin.import_playbook: ../shared/simulate_nvml.yml

- name: Set the host up with the release
  hosts: fleet
  gather_facts: false
  vars:
    rig_release_folder: "{{ rig_cache }}/release-{{ rig_release }}"
  tasks:
    - name: Serve a model as the Hugging Face hub does
      ansible.builtin.shell: |
        set -e
        mkdir -p /srv/hub/api/models/lab/tiny/revision /srv/hub/api/models/lab/tiny/tree
        cd /srv/hub
        install -D /srv/upstream/tiny.gguf lab/tiny/resolve/abc123/tiny.gguf
        echo '{"sha": "abc123"}' > api/models/lab/tiny/revision/main
        printf '[{"type": "file", "path": "tiny.gguf", "size": %s, "lfs": {"oid": "%s"}}]' \
          "$(stat -c %s /srv/upstream/tiny.gguf)" {{ rig_model_sha256 }} > api/models/lab/tiny/tree/abc123
        systemd-run --unit=hub python3 -m http.server -b 127.0.0.1 -d /srv/hub 8001
      changed_when: true

    - name: Unpack the release from git's history
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.release.checkout, "{{ rig_release }}"]
        chdir: "{{ playbook_dir }}/../.."
      delegate_to: localhost
      changed_when: true

    - name: Converge, tune, and converge again to apply the result
      ansible.builtin.command:
        argv:
          - ansible-playbook
          - --inventory={{ inventory_dir }}
          - --extra-vars=rig_report=/var/log/rig-release.json
          - "{{ item }}"
        chdir: "{{ rig_release_folder }}"
      environment:
        ANSIBLE_CONFIG: "{{ rig_release_folder }}/ansible.cfg"
        ANSIBLE_COLLECTIONS_PATH: "{{ rig_release_folder }}/.collections"
      loop: [gpufleet.lab.site, gpufleet.lab.tune, "{{ playbook_dir }}/report.yml"]
      loop_control:
        break_when: released is failed
      register: released
      delegate_to: localhost
      changed_when: true

    - name: Cut the host off, and mark the moment
      ansible.builtin.shell: |
        set -e
        ip route delete default
        systemctl disable --now upstream
        systemctl stop hub
        ps -ww -o args= -C llama-server > /var/log/rig-handover
      changed_when: true
