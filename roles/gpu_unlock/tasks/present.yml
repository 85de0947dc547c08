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
    host_packages_reason: gpu-unlock is built with them
  when: __gpu_unlock_status.tools | length > 0

- name: Say what the build takes
  gpufleet.lab._gpu_unlock:
    step: prepare
    inputs: "{{ __gpu_unlock_status.inputs }}"
  when: __gpu_unlock_status.build

- name: Build and install upstream's packages
  ansible.builtin.include_tasks: build.yml
  when: __gpu_unlock_status.build and not lookup('gpufleet.lab._dry_run')

- name: Say whether the driver may power idle cards off
  gpufleet.lab._files:
    files: "{{ [__gpu_unlock_power_file] if gpu_unlock_keep_powered | bool else [] }}"
    absent: "{{ [] if gpu_unlock_keep_powered | bool else [__gpu_unlock_power_file.dest] }}"
    changes: [{action: configure, subject: "{{ __gpu_unlock_power_file.dest }}", reason: it follows gpu_unlock_keep_powered}]
  register: __gpu_unlock_power

- name: Prove that the initramfs of the next boot has the module and the firmware
  gpufleet.lab._gpu_unlock:
    step: prove
    rebuild: "{{ __gpu_unlock_power is changed }}"
    changes:
      - action: configure
        subject: initramfs
        reason: it is made anew if it lacks gpu-unlock or its settings
        certain: "{{ __gpu_unlock_status.build or __gpu_unlock_power is changed }}"
  when: __gpu_unlock_status.prove or __gpu_unlock_power is changed

- name: Note what is installed
  ansible.builtin.copy:
    content: "{{ {'format': __gpu_unlock_format, 'commit': __gpu_unlock_status.source.commit} | to_json }}"
    dest: "{{ __gpu_unlock_record }}"
    mode: "0644"
  when: not (lookup('gpufleet.lab._dry_run') and __gpu_unlock_status.build)

- name: Set the targets
  gpufleet.lab._gpu_unlock:
    step: boot
    parameters: *targets
    state: present
    reason: gpu_unlock.targets becomes {{ __gpu_unlock_status.targets | join(',') }}

- name: Say whether to unlock again after a suspend
  gpufleet.lab._gpu_unlock:
    step: boot
    reason: it follows gpu_unlock_resume
    parameters: {gpu_unlock.resume: "0"}
    state: "{{ 'absent' if gpu_unlock_resume | bool else 'present' }}"
