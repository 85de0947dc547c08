---
- name: Remove the conda installer
  ansible.builtin.file:
    path: "{{ lookup('gpufleet.lab._path', 'CONDA_INSTALLER') }}"
    state: absent

# The file module would remove a folder with everything in it.
- name: Remove the shared folders that are now empty
  ansible.builtin.command:
    argv: [find, "{{ item }}", -maxdepth, "0", -empty, -delete, -print]
    removes: "{{ item }}"
  loop: "{{ query('gpufleet.lab._path', 'SERVER_DROP_INS', 'PROGRAMS', 'CONFIG', 'CACHE', 'STATE') }}"
  register: __host_cleanup_found
  changed_when: __host_cleanup_found.stdout == item
  timeout: 60

- name: Remove the package jobs' folder, unless another run's job is at work
  ansible.builtin.command:
    argv: [flock, --nonblock, --conflict-exit-code, "0", "{{ __host_cleanup_jobs }}/.job.lock", rm, -r, "{{ __host_cleanup_jobs }}"]
    removes: "{{ __host_cleanup_jobs }}"
  vars:
    __host_cleanup_jobs: "{{ lookup('gpufleet.lab._path', 'PACKAGE_JOBS') }}"
  changed_when: false
  timeout: 60
