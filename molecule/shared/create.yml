---
- name: Start the containers
  hosts: localhost
  gather_facts: false
  vars:
    rig_cache: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}"
    rig_name: "{{ lookup('ansible.builtin.env', 'GPUFLEET_RIG') }}"
    rig_subnet: "{{ hostvars[groups.rig[0]].ansible_host | regex_replace('[0-9]+$', '0/24') }}"
  tasks:
    - name: Refuse to run outside the rig
      ansible.builtin.assert:
        that: "'tests/rig' in lookup('ansible.builtin.env', 'CONTAINERS_CONF')"
        fail_msg: Run `make test-molecule`, or `python -m tests.rig molecule ...`.
        quiet: true

    - name: Make the images
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'tests.rig.images'] + rig_images }}"
        chdir: "{{ playbook_dir }}/../.."
      vars:
        rig_images: "{{ groups.rig | map('extract', hostvars, 'rig_image') | map('string') | unique | list }}"
      changed_when: true

    - name: Empty the controller's build cache
      ansible.builtin.file:
        path: "{{ rig_cache }}/{{ rig_name }}-builds"
        state: absent

    - name: Create the network
      ansible.builtin.command: podman network create --disable-dns --subnet {{ rig_subnet }} {{ rig_name }}
      changed_when: true

    - name: Start each container
      ansible.builtin.command: >-
        podman run --detach --name gpufleet-{{ hostvars[item].rig_prefix | default('') }}{{ item }}
        --hostname {{ item }} --label {{ rig_name }} --restart always
        --network {{ rig_name }} --ip {{ hostvars[item].ansible_host }} --systemd=false --cgroupns=private
        --cap-add SYS_ADMIN,NET_ADMIN,NET_RAW,MKNOD,AUDIT_WRITE,SYS_PTRACE --security-opt apparmor=unconfined
        --device-cgroup-rule 'c 195:* rwm' --device-cgroup-rule 'c 120:* rwm'
        --tmpfs /run --tmpfs /run/lock --tmpfs /tmp:exec --env container=podman
        --volume {{ playbook_dir }}/../../tests/rig/init:/rig-init:ro
        --volume {{ rig_cache }}/ssh/key.pub:/root/.ssh/authorized_keys:ro
        --volume {{ rig_cache }}/upstream:/srv/upstream:ro
        --volume {{ rig_cache }}/nvidia:/srv/upstream/nvidia:ro
        --volume {{ rig_cache }}/python3.9:{{ rig_cache }}/python3.9:ro
        {{ '--volume ' ~ rig_cache ~ '/ccache:/var/cache/gpufleet/llama.cpp/ccache' if item == 'cpu' else '' }}
        localhost/gpufleet-rig:{{ hostvars[item].rig_image }}
        /rig-init {{ hostvars[item].rig_init | default('systemd') }} {{ hostvars[item].rig_cards | default(item) }}
      loop: "{{ groups.rig }}"
      tags: [containers]
      changed_when: true
