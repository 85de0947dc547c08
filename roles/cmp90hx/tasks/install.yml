---
- name: Get upstream
  ansible.builtin.import_tasks: checkout.yml

- name: See that the driver can be downloaded, which upstream tries only after its purge
  ansible.builtin.uri:
    url: "{{ __cmp90hx_asked.download_check }}"
    method: HEAD
    timeout: 60

- name: Run the installer, which purges the driver
  gpufleet.lab._cmp90hx:
    step: run
    folder: "{{ __cmp90hx_folder }}"
    settings: "{{ __cmp90hx_asked }}"
    status: "{{ __cmp90hx_status }}"

- name: Read the driver again
  ansible.builtin.import_role:
    name: gpufleet.lab.host_facts
    tasks_from: read

- name: Judge the installation by the host's state
  ansible.builtin.import_tasks: look.yml

- name: Go back to a stock driver, since no patched one has come
  when: __cmp90hx_status.step == 'install'
  block:
    - name: Remove what is there, and install the stock driver
      ansible.builtin.include_tasks: restore.yml
      vars:
        __cmp90hx_failure: "{{ __cmp90hx_status.record.said | default('it says that nouveau is loaded') }}"

    - name: Stop at the failed installation
      ansible.builtin.fail:
        msg: >-
          cmp90hx_pwner left no patched driver for this kernel ({{ __cmp90hx_status.record.said | default('exit status 50') }}).
          Its log is {{ __cmp90hx_log }}. A stock driver has been installed in its place{{
          ', and needs a reboot' if nvidia_driver_result.waiting else '' }}. To try again, run once with -e cmp90hx_retry=true.
