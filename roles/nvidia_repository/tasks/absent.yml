---
- name: See whether a toolkit or a driver still gets its updates from NVIDIA's repository
  ansible.builtin.stat:
    path: "{{ item }}"
  loop: "{{ query('gpufleet.lab._path', 'CUDA_PACKAGES', 'DRIVER_RECORD') }}"
  register: __nvidia_repository_users

- name: Remove NVIDIA's repository
  gpufleet.lab._files:
    # The source goes before the pin, so that no upgrade in between sees NVIDIA's driver.
    absent: "{{ ['apt_source', 'apt_pin', 'key'] | map('extract', __nvidia_repository_files) }}"
    changes: [{action: remove, subject: "NVIDIA's repository", reason: no driver or toolkit of ours comes from it}]
  when: __nvidia_repository_users.results | selectattr('stat.exists') | list == []
