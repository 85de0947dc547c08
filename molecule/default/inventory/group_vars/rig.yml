---
ansible_user: root
ansible_ssh_private_key_file: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}/ssh/key"
ansible_ssh_common_args: -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR

cuda_toolchain_nvidia_url: http://127.0.0.1:8000/nvidia
cuda_toolchain_nvidia_key_fingerprint: "{{ lookup('ansible.builtin.file', rig_cache ~ '/nvidia/fingerprint') }}"
llama_cpp_targets: [llama-server]
