---
rig_cache: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}"
rig_python_3_9: "{{ rig_cache }}/python3.9/prefix/bin/python3.9"
ansible_user: root
ansible_ssh_private_key_file: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}/ssh/key"
ansible_ssh_common_args: -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR

gpufleet_nvidia_url: http://127.0.0.1:8000/nvidia
gpufleet_nvidia_key_fingerprint: "{{ lookup('ansible.builtin.file', rig_cache ~ '/nvidia/fingerprint') }}"
llama_cpp_targets: [llama-server]
llama_cpp_cache_dir: "{{ rig_cache }}/{{ lookup('ansible.builtin.env', 'GPUFLEET_RIG') }}-builds"
