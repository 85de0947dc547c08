---
# Both the release and today's code get these variables, so only names that the release knows belong here.
rig_local: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/../../../inventories/local/group_vars/all.yml') | from_yaml }}"
llama_cpp_source: "{{ rig_local.llama_cpp_source }}"
llama_cpp_build_host: cpu
llama_cpp_cache_dir: "{{ rig_cache }}/gpufleet-release-builds/second"
llama_server_hf_endpoint: http://127.0.0.1:8001
