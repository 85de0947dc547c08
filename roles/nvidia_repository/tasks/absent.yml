---
- name: See whether a toolkit or a driver still gets its updates from NVIDIA's repository
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: "{{ query('gpufleet.lab._path', 'CUDA_PACKAGES', 'DRIVER_RECORD') }}"
  register: __nvidia_repository_users

- name: Remove NVIDIA's repository
  ansible.builtin.file:
    path: "{{ __nvidia_repository_files[item] }}"
    state: absent
  # The source goes before the pin, so that no upgrade in between sees NVIDIA's driver.
  loop: [apt_source, apt_pin, key]
  when: __nvidia_repository_users.results | selectattr('stat.exists') | list == []
