---
- name: Run the collection's playbook, without a build
  ansible.builtin.import_playbook: gpufleet.lab.site
  vars:
    gpufleet_hosts: fleet
    llama_cpp_state: absent
