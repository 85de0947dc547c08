---
- name: Remove the unit that sets the links
  ansible.builtin.file:
    path: /etc/systemd/system/{{ item }}
    state: absent
  loop: ["multi-user.target.wants/{{ __cmp90hx_unit }}", "{{ __cmp90hx_unit }}"]
