---
# This alone turns the unlock off, so it comes first.
- name: Take the parameters out
  gpufleet.lab.kernel_cmdline:
    parameters: {gpu_unlock.targets: null, gpu_unlock.resume: null}
    state: absent

- name: Remove the settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ __gpu_unlock_power_file.dest }}", "{{ lookup('gpufleet.lab._path', 'GPU_UNLOCK_DRACUT') }}"]

- name: Remove the packages, which rebuilds the initramfs
  gpufleet.lab._packages:
    action: remove
    names: "{{ __gpu_unlock_status.installed }}"
  when: __gpu_unlock_status.installed | length > 0

- name: Remove the build user
  ansible.builtin.user:
    name: "{{ __gpu_unlock_user }}"
    state: absent

- name: Remove the checkout, NVIDIA's files and the record
  gpufleet.lab._files:
    absent: ["{{ __gpu_unlock_work_dir }}", "{{ __gpu_unlock_record }}"]
    changes: [{action: remove, subject: gpu-unlock and its kernel parameters, reason: no card is a target any more}]

- name: Read the boot settings again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read

- name: Tidy up
  ansible.builtin.import_role:
    name: gpufleet.lab.host_cleanup
