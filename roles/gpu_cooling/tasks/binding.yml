---
- name: Install pip
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [python3-pip, ca-certificates]

- name: Make the binding's folder
  ansible.builtin.file:
    path: "{{ lookup('gpufleet.lab._path', 'COOLING_LIBRARIES') }}"
    state: directory
    mode: "0755"

# Debian's package of it would pull in a driver's libraries.
- name: Fetch NVIDIA's Python binding, pinned and checked
  ansible.builtin.command:
    cmd: >-
      {{ __gpu_cooling_plan.binding.python | quote }} -m pip install --no-deps --only-binary=:all: --no-cache-dir --upgrade
      --target={{ __gpu_cooling_plan.binding.folder }} --requirement=/dev/stdin
    stdin: "{{ __gpu_cooling_plan.binding.requirement }}"
    creates: "{{ __gpu_cooling_plan.binding.folder }}/pynvml.py"
  timeout: 1800
