---
- name: Remove what site.yml added, and keep the models and the driver
  hosts: "{{ gpufleet_hosts | default('all') }}"
  become: true
  gather_facts: false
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
