---
- name: Write the package manager's settings
  ansible.builtin.copy:
    content: "{{ item.content }}"
    dest: "{{ item.path }}"
    mode: "0644"
  loop: "{{ __nvidia_driver_next.files | selectattr('content') }}"
  loop_control:
    label: "{{ item.path }}"

- name: Remove those that no longer apply
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __nvidia_driver_next.files | rejectattr('content') | map(attribute='path') }}"
