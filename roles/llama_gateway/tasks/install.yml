---
- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Install HAProxy
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [haproxy]

# Only here, where the package is new: a service that the owner had before is never touched.
- name: Stop the idle service that the package started
  ansible.builtin.systemd_service:
    name: haproxy
    state: stopped
    enabled: false
  when: ansible_facts.gpu.host.systemd
  timeout: 300

- name: Run the gateway
  ansible.builtin.import_tasks: run.yml
