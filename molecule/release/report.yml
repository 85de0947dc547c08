---
# Run by the release and by today's code, each with its own collection path.
- name: Run the collection's playbook
  ansible.builtin.import_playbook: gpufleet.lab.site

- name: Write down what users and their programs can read
  hosts: fleet
  gather_facts: false
  tasks:
    - name: Read the host, now that all is running
      gpufleet.lab.gpu_facts:

    - name: Ask the governor
      ansible.builtin.command: "{{ item }}"
      loop: [gpufleet-cooling status --json, "curl -fsm 10 127.0.0.1:9835/metrics"]
      register: governor
      changed_when: false

    - name: Write the report
      ansible.builtin.copy:
        content: "{{ report | to_json }}"
        dest: "{{ rig_report }}"
        mode: "0644"
      vars:
        report:
          gpu: "{{ ansible_facts.gpu }}"
          nvidia_driver_result: "{{ nvidia_driver_result }}"
          llama_cpp_result: "{{ llama_cpp_result }}"
          gpu_cooling_result: "{{ gpu_cooling_result }}"
          llama_server_result: "{{ llama_server_result }}"
          llama_gateway_result: "{{ llama_gateway_result }}"
          governor: "{{ governor.results[0].stdout | from_json }}"
          metrics: "{{ dict(governor.results[1].stdout | regex_findall('(?m)^# TYPE ([a-z_]+) ([a-z]+)')) }}"
