---
rig_cache: "{{ lookup('ansible.builtin.env', 'GPUFLEET_TEST_CACHE') }}"
rig_python_3_9: "{{ rig_cache }}/python3.9/prefix/bin/python3.9"
