---
- name: See whether a toolkit or a driver still gets its updates from NVIDIA's repository
  ansible.builtin.stat:
    path: /var/lib/gpufleet/{{ item }}
  loop: [cuda-packages, driver.json]
  register: __common_nvidia_users

- name: Remove NVIDIA's repository
  ansible.builtin.file:
    path: "{{ __common_nvidia_files[item] }}"
    state: absent
  # The source goes before the pin, so that no upgrade in between sees NVIDIA's driver.
  loop: [apt_source, apt_pin, key]
  when: __common_nvidia_users.results | selectattr('stat.exists') | list == []
