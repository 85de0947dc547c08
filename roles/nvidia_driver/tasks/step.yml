---
- name: Refresh the package lists
  gpufleet.lab._packages:
    action: refresh
  when: __nvidia_driver_next.step == 'refresh'

- name: Add the parts of the distribution that hold the driver
  ansible.builtin.include_tasks: components.yml
  when: __nvidia_driver_next.step == 'components' and __nvidia_driver_next.files | length > 0

- name: Add NVIDIA's repository
  ansible.builtin.include_role:
    name: gpufleet.lab.nvidia_repository
  vars:
    nvidia_repository_source: "{{ __nvidia_driver_next.repository }}"
    nvidia_repository_use: driver
  when: __nvidia_driver_next.step == 'nvidia_source'

- name: Install what the kernel module needs
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: "{{ __nvidia_driver_next.packages }}"
  when: __nvidia_driver_next.step == 'headers'

- name: Say what the simulation gave
  ansible.builtin.debug:
    msg: "{{ __nvidia_driver_next.summary }}"
  when: __nvidia_driver_next.step == 'install'

- name: Run the step {{ __nvidia_driver_next.step }}
  gpufleet.lab._driver:
    step: change
    job: "{{ __nvidia_driver_next.change }}"
    changes: "{{ __nvidia_driver_next.changes }}"
  when: __nvidia_driver_next.change is defined

# If it does not load, the next plan finds out why.
- name: Load the module, which may spare a reboot
  ansible.builtin.command: modprobe nvidia
  register: __nvidia_driver_load
  changed_when: __nvidia_driver_load.rc == 0
  failed_when: false
  timeout: 300
  when: __nvidia_driver_next.step == 'load'

- name: Note the step
  ansible.builtin.set_fact:
    __nvidia_driver_done: "{{ __nvidia_driver_done + [__nvidia_driver_next.key] }}"

- name: Read the driver again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read
  when: __nvidia_driver_next.step in ['headers', 'install', 'complete', 'dkms', 'load']

- name: Plan again
  ansible.builtin.include_tasks: plan.yml
