---
- name: Start the containers
  hosts: localhost
  gather_facts: false
  vars:
    rig_cache: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}"
  tasks:
    - name: Refuse to run outside the rig
      ansible.builtin.assert:
        that: "'tests/rig' in lookup('ansible.builtin.env', 'CONTAINERS_CONF')"
        fail_msg: Run `make test-molecule`, or `python -m tests.rig molecule ...`.
        quiet: true

    - name: Create the network
      ansible.builtin.command: podman network create --disable-dns --subnet 10.89.7.0/24 gpufleet-rig
      changed_when: true

    - name: Start each container
      ansible.builtin.command: >-
        podman run --detach --name gpufleet-{{ item }} --hostname {{ item }} --label gpufleet-rig
        --network gpufleet-rig --ip {{ hostvars[item].ansible_host }} --systemd=false --cgroupns=private
        --cap-add SYS_ADMIN,NET_ADMIN,NET_RAW,MKNOD,AUDIT_WRITE,SYS_PTRACE --security-opt apparmor=unconfined
        --device-cgroup-rule 'c 195:* rwm' --device-cgroup-rule 'c 120:* rwm'
        --tmpfs /run --tmpfs /run/lock --tmpfs /tmp:exec --env container=podman
        --volume {{ playbook_dir }}/../../tests/rig/init:/rig-init:ro
        --volume {{ rig_cache }}/ssh/key.pub:/root/.ssh/authorized_keys:ro
        --volume {{ rig_cache }}/upstream:/srv/upstream:ro
        --volume {{ rig_cache }}/nvidia:/srv/upstream/nvidia:ro
        --volume {{ rig_cache }}/python3.9:{{ rig_cache }}/python3.9:ro
        {{ '--volume ' ~ rig_cache ~ '/ccache:/var/cache/gpufleet/llama.cpp/ccache' if item == 'cpu' else '' }}
        localhost/gpufleet-rig:{{ hostvars[item].rig_release }} /rig-init {{ hostvars[item].rig_init | default('systemd') }}
      loop: "{{ groups.rig }}"
      changed_when: true
