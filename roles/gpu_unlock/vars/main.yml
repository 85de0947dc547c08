---
__gpu_unlock_user: gpufleet-unlock
__gpu_unlock_work_dir: "{{ lookup('gpufleet.lab._path', 'GPU_UNLOCK_WORK') }}"
# In .git, so that it is no part of the snapshot that upstream takes of its working tree.
__gpu_unlock_downloads: "{{ __gpu_unlock_work_dir }}/source/.git/gpufleet-downloads"
__gpu_unlock_record: "{{ lookup('gpufleet.lab._path', 'GPU_UNLOCK_RECORD') }}"
__gpu_unlock_format: "{{ lookup('gpufleet.lab._record_format', 'GPU_UNLOCK') }}"
__gpu_unlock_power_file:
  dest: "{{ lookup('gpufleet.lab._path', 'GPU_UNLOCK_POWER') }}"
  content: |
    # Managed by Ansible (gpufleet.lab.gpu_unlock).
    options nvidia NVreg_DynamicPowerManagement=0x00
    options nvidia-current NVreg_DynamicPowerManagement=0x00
__gpu_unlock_settings:
  present: "{{ gpu_unlock_enabled | bool and gpu_unlock_state == 'present' }}"
  cards: "{{ gpu_unlock_cards }}"
  experimental: "{{ gpu_unlock_experimental | bool }}"
  resume: "{{ gpu_unlock_resume | bool }}"
  keep_powered: "{{ gpu_unlock_keep_powered | bool }}"
  probe: "{{ gpu_unlock_probe | bool }}"
  retry: "{{ gpu_unlock_retry | bool }}"
  source: "{{ gpu_unlock_source }}"
  inputs: "{{ gpu_unlock_inputs }}"
  inputs_dir: "{{ gpu_unlock_inputs_dir }}"
  cmp90hx: "{{ cmp90hx_enabled | default(false) | bool }}"
  ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"

# Where each of upstream's make targets leaves its packages.
__gpu_unlock_outputs: {deb: build/deb, rpm: build/rpm/RPMS/noarch, arch: packaging/arch}
