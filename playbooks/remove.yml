---
- name: Remove what `make up` added, and keep the models and the driver
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
  pre_tasks:
    - name: Stop at a host whose cards another host still runs on
      ansible.builtin.import_role:
        name: gpufleet.lab.llama_server
        tasks_from: check_removal
  roles:
    - role: gpufleet.lab.llama_gateway
      llama_gateway_state: absent
    - role: gpufleet.lab.llama_server
      llama_server_state: absent
    - role: gpufleet.lab.gpu_cooling
      gpu_cooling_mode: "off"
    - role: gpufleet.lab.llama_cpp
      llama_cpp_state: absent
    - role: gpufleet.lab.cuda_toolchain
      cuda_toolchain_state: absent
    - role: gpufleet.lab.gpu_unlock
      gpu_unlock_state: absent
    - role: gpufleet.lab.nvidia_driver
      nvidia_driver_state: absent
