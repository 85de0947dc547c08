---
ansible_python_interpreter: "{{ rig_python_3_9 }}"
