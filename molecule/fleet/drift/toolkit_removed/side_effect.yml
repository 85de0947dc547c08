---
- name: The toolkit goes, and so does a library of the build
  hosts: one
  gather_facts: false
  tasks:
    - name: Remove them
      ansible.builtin.shell: |
        set -e
        dpkg --purge cuda-nvcc-13-3 cuda-cudart-dev-13-3 cuda-driver-dev-13-3 cuda-nvml-dev-13-3 libcublas-dev-13-3
        systemctl restart gpufleet-llama@probe
        curl --fail --retry 30 --retry-delay 1 --retry-all-errors 127.0.0.1:8080/health
        rm /opt/gpufleet/llama.cpp/current/lib/libcublas.so.13
      changed_when: true
