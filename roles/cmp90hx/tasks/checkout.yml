---
- name: Install what upstream needs, while a failure still costs nothing
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: "{{ __cmp90hx_tools + __cmp90hx_status.headers }}"

# Upstream clones the nested repository at whatever it has checked out, so a local copy is what pins it.
- name: Check out both repositories at their pinned commits
  ansible.builtin.git:
    repo: "{{ item.value.git }}"
    dest: "{{ __cmp90hx_folder }}/{{ item.key }}"
    version: "{{ item.value.commit }}"
    force: true
    umask: "022"
  environment:
    GIT_TERMINAL_PROMPT: "0"
  loop: "{{ __cmp90hx_status.sources | dict2items }}"
  loop_control:
    label: "{{ item.value.git }}"
  register: __cmp90hx_checkouts
  # A tag or a branch could go by the name of a short hash.
  failed_when: not (__cmp90hx_checkouts.after | default('')).startswith(item.value.commit)
  timeout: 1800
