---
# The toolkit from the apt repository, the source from git, and every module on Python 3.9.
ansible_python_interpreter: "{{ rig_python_3_9 }}"
llama_cpp_source:
  git: file:///srv/upstream/probe
  commit: "{{ lookup('ansible.builtin.file', rig_cache ~ '/upstream/commit') }}"
llama_cpp_cache_dir: ""
