---
- name: Connect the host
  ansible.builtin.import_playbook: ../shared/connect.yml

- name: Simulate the management library
  ansible.builtin.import_playbook: ../shared/simulate_nvml.yml

- name: Give the second release a model that llama.cpp can load
  hosts: second
  gather_facts: false
  tasks:
    - name: Write one with random weights  # noqa: run-once[task]
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.benchmarks.random_model, --layers=1, --width=512, "{{ rig_cache }}/tiny.gguf"]
        chdir: "{{ playbook_dir }}/../.."
        creates: "{{ rig_cache }}/tiny.gguf"
      delegate_to: localhost
      run_once: true

    - name: Copy it
      ansible.builtin.copy:
        src: "{{ rig_cache }}/tiny.gguf"
        dest: /srv/tiny.gguf
        mode: "0644"

- name: Set the hosts up with their releases
  hosts: upgraded, cpu
  gather_facts: false
  vars:
    rig_release_folder: "{{ rig_cache }}/release-{{ rig_release }}"
    rig_hub_files:
      upgraded: [/srv/upstream/tiny.gguf, tiny.gguf]
      cpu: [/srv/tiny.gguf, tiny-Q4_0.gguf]
    rig_runs:
      # The last run applies the tuning.
      upgraded:
        - [--limit=first, gpufleet.lab.site]
        - [--limit=first, gpufleet.lab.tune]
        - [--limit=first, --extra-vars=rig_report=/var/log/rig-release.json, "{{ playbook_dir }}/report.yml"]
      # The second run leaves something to roll back.
      cpu:
        - [--limit=second, --extra-vars=rig_context=512, gpufleet.lab.site]
        - [--limit=second, gpufleet.lab.site]
        - [--limit=second, --extra-vars=gpufleet_pause=spare, gpufleet.lab.pause]
  tasks:
    - name: Serve a model as the Hugging Face hub does
      ansible.builtin.shell: |
        set -eo pipefail
        file={{ rig_hub_files[inventory_hostname][0] }} name={{ rig_hub_files[inventory_hostname][1] }}
        mkdir -p /srv/hub/api/models/lab/tiny/revision /srv/hub/api/models/lab/tiny/tree
        cd /srv/hub
        install -D $file lab/tiny/resolve/abc123/$name
        echo '{"sha": "abc123"}' | tee api/models/lab/tiny/revision/{main,abc123}
        printf '[{"type": "file", "path": "%s", "size": %s, "lfs": {"oid": "%s"}}]' \
          $name "$(stat -c %s $file)" "$(sha256sum < $file | cut -c-64)" > api/models/lab/tiny/tree/abc123
        systemd-run --unit=hub python3 -m http.server -b 127.0.0.1 -d /srv/hub 8001
      args:
        executable: /bin/bash
      changed_when: true

    - name: Unpack the release from git's history
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.release.checkout, "{{ rig_release }}"]
        chdir: "{{ playbook_dir }}/../.."
      delegate_to: localhost
      changed_when: true

    - name: Run its playbooks
      ansible.builtin.command:
        argv: "{{ ['ansible-playbook', '--inventory=' ~ inventory_dir] + item }}"
        chdir: "{{ rig_release_folder }}"
      environment:
        ANSIBLE_CONFIG: "{{ rig_release_folder }}/ansible.cfg"
        ANSIBLE_COLLECTIONS_PATH: "{{ rig_release_folder }}/.collections"
      loop: "{{ rig_runs[inventory_hostname] }}"
      loop_control:
        break_when: released is failed
      register: released
      delegate_to: localhost
      changed_when: true

- name: Cut the hosts off
  hosts: fleet
  gather_facts: false
  tasks:
    - name: Stop the upstreams, and mark the moment
      ansible.builtin.shell: |
        set -e
        ip route delete default
        systemctl disable --now upstream
        systemctl stop hub || true
        ps -ww -o args= -C llama-server > /var/log/rig-handover || true
      changed_when: true
