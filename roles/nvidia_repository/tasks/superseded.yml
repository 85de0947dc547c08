---
- name: Withdraw our apt source and pin, now that the owner has added NVIDIA's repository
  ansible.builtin.file:
    path: "{{ __nvidia_repository_files[item] }}"
    state: absent
  loop: [apt_source, apt_pin]
