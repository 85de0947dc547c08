---
# The real llama.cpp and a real model: what `make up` does.
rig_local: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/../../../inventories/local/group_vars/all.yml') | from_yaml }}"
llama_cpp_source: "{{ rig_local.llama_cpp_source }}"
# Its lookup of a free port would look at the controller.
llama_server_instances: "{{ rig_local.llama_server_instances | combine({'smollm2': {'port': 8080}}, recursive=true) }}"
llama_cpp_keep_conversations: true
llama_cpp_targets: [llama-server, llama-bench, llama-fit-params]
