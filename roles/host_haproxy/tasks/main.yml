---
# Only for a host that lacks it, so that a service which the owner had before is never touched.
- name: Install HAProxy
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [haproxy]

- name: Gather what is missing
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts

- name: Stop the idle service that the package started
  ansible.builtin.systemd_service:
    name: haproxy
    state: stopped
    enabled: false
  when: ansible_facts.gpu.host.systemd
  timeout: 300
