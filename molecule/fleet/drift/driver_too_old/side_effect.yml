---
- name: The driver goes back to a branch that cannot run CUDA 13
  hosts: one
  gather_facts: false
  roles:
    - role: gpufleet.lab.nvidia_driver
      nvidia_driver_branch: 570
