---
- name: Stop setting the links
  ansible.builtin.import_tasks: no_gen2.yml

- name: Run the uninstaller, which leaves no driver at all
  gpufleet.lab._cmp90hx:
    step: run
    folder: "{{ __cmp90hx_folder }}"

- name: Read the driver again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read

- name: Stop if the patched driver is still there
  ansible.builtin.fail:
    msg: cmp90hx_pwner reports its removal, and its files are still there. Read {{ __cmp90hx_log }}.
  when: ansible_facts.gpu.unlock.cmp90hx.installed and not lookup('gpufleet.lab._dry_run')

- name: Hand the driver back to the nvidia_driver role
  ansible.builtin.copy:
    content: "{{ {'format': __cmp90hx_format, 'failure': __cmp90hx_failure | default('it was removed')} | to_json }}"
    dest: "{{ __cmp90hx_record }}"
    mode: "0644"

- name: Install a stock driver
  ansible.builtin.include_role:
    name: gpufleet.lab.nvidia_driver
  vars:
    nvidia_driver_state: present
    __gpufleet_playbook_reboots: true
