---
- name: Get upstream, on a host where someone else installed it
  ansible.builtin.include_tasks: checkout.yml
  when: __cmp90hx_status.record | length == 0 and __cmp90hx_status.step == 'gen2'

- name: Install the unit that sets the links
  ansible.builtin.template:
    src: gen2_unit.j2
    dest: /etc/systemd/system/{{ __cmp90hx_unit }}
    mode: "0644"
  register: __cmp90hx_unit_file

- name: Run it at each boot
  ansible.builtin.systemd_service:
    name: "{{ __cmp90hx_unit }}"
    enabled: true
    daemon_reload: "{{ __cmp90hx_unit_file is changed }}"
  when: not (lookup('gpufleet.lab._dry_run') and __cmp90hx_unit_file is changed)

- name: Set the links now
  when: __cmp90hx_status.step == 'gen2' and not lookup('gpufleet.lab._dry_run')
  block:
    # It reloads the driver many times, and kills whatever uses the cards. Their own roles start them again.
    - name: Stop the servers and the governor, and start the unit  # noqa: command-instead-of-module
      ansible.builtin.command: "{{ item }}"
      loop:
        - systemctl stop gpufleet-llama@* gpufleet-cooling*
        - systemctl start --no-block {{ __cmp90hx_unit }}
      changed_when: true
      timeout: 300

    - name: Read the links again
      ansible.builtin.import_role:
        name: gpufleet.lab.host_facts
        tasks_from: read

    - name: Wait for the outcome
      ansible.builtin.include_tasks: look.yml
