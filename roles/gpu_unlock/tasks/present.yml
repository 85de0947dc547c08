---
- name: See that the kernel command line can be changed, before anything is installed
  gpufleet.lab.kernel_cmdline:
    parameters: &targets {gpu_unlock.targets: "{{ __gpu_unlock_status.targets | join(',') }}"}
  check_mode: true
  diff: false
  changed_when: false
  when: __gpu_unlock_status.build

- name: Install the build tools and the kernel's headers, and remove nothing
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: "{{ __gpu_unlock_status.tools }}"
  when: __gpu_unlock_status.tools | length > 0

- name: Build and install upstream's packages
  ansible.builtin.include_tasks: build.yml
  when: __gpu_unlock_status.build and not ansible_check_mode

- name: Keep the driver from powering idle cards off
  ansible.builtin.copy:
    content: |
      # Managed by Ansible (gpufleet.lab.gpu_unlock).
      options nvidia NVreg_DynamicPowerManagement=0x00
      options nvidia-current NVreg_DynamicPowerManagement=0x00
    dest: "{{ __gpu_unlock_power_settings }}"
    mode: "0644"
  register: __gpu_unlock_powered
  when: gpu_unlock_keep_powered | bool

- name: Let the driver power idle cards off
  ansible.builtin.file:
    path: "{{ __gpu_unlock_power_settings }}"
    state: absent
  register: __gpu_unlock_unpowered
  when: not gpu_unlock_keep_powered | bool

- name: Prove that the initramfs of the next boot has the module and the firmware
  gpufleet.lab._unlock_proof:
    rebuild: "{{ __gpu_unlock_power_changed }}"
  vars:
    __gpu_unlock_power_changed: "{{ __gpu_unlock_powered is changed or __gpu_unlock_unpowered is changed }}"
  when: __gpu_unlock_status.prove or __gpu_unlock_power_changed

- name: Note what is installed
  ansible.builtin.copy:
    content: "{{ {'format': __gpu_unlock_format, 'commit': __gpu_unlock_status.source.commit} | to_json }}"
    dest: "{{ __gpu_unlock_record }}"
    mode: "0644"
  when: not (ansible_check_mode and __gpu_unlock_status.build)

- name: Set the targets
  gpufleet.lab.kernel_cmdline:
    parameters: *targets

- name: Say whether to unlock again after a suspend
  gpufleet.lab.kernel_cmdline:
    parameters: {gpu_unlock.resume: "0"}
    state: "{{ 'absent' if gpu_unlock_resume | bool else 'present' }}"
