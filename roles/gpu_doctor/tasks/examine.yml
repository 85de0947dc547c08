---
# Whatever goes wrong on a host becomes its row in the report. `failed_when` would not cover a refused sudo.
- name: Read the host
  ignore_unreachable: true
  module_defaults:
    gpufleet.lab.gpu_facts: "{{ __gpu_doctor_arguments }}"
    gpufleet.lab.gpu_probe: "{{ __gpu_doctor_arguments }}"
  block:
    - name: See whether root is to be had  # noqa: ignore-errors
      ansible.builtin.ping:
      become: true
      ignore_errors: true
      timeout: 120
      register: __gpu_doctor_root

    - name: Read the cards, driver and toolchains
      gpufleet.lab.gpu_facts:
      become: "{{ __gpu_doctor_root is succeeded }}"
      ignore_errors: true
      timeout: 600
      register: __gpu_doctor_facts
      when: __gpu_doctor_root is reachable

    - name: Measure the idle cards
      gpufleet.lab.gpu_probe:
      become: "{{ __gpu_doctor_root is succeeded }}"
      ignore_errors: true
      timeout: 1800
      register: __gpu_doctor_probed
      when: gpu_doctor_probe | bool and __gpu_doctor_facts.ansible_facts.gpu.driver.state | default('') == 'ok'

    - name: Read the llama.cpp programs
      gpufleet.lab.cuda_binary_info:
        path: "{{ item }}"
        compute_capabilities: "{{ ansible_facts.gpu.cards | map(attribute='compute_capability') | select }}"
        driver_cuda: "{{ ansible_facts.gpu.driver.cuda }}"
      become: "{{ __gpu_doctor_root is succeeded }}"
      failed_when: false
      timeout: 600
      loop: "{{ (__gpu_doctor_named + __gpu_doctor_found) | unique if __gpu_doctor_gpu else [] }}"
      vars:
        __gpu_doctor_gpu: "{{ __gpu_doctor_facts.ansible_facts.gpu | default({}) }}"
        __gpu_doctor_running: "{{ __gpu_doctor_gpu.servers | selectattr('wants_gpu') | map(attribute='program') | select }}"
        __gpu_doctor_found: "{{ (__gpu_doctor_running | list) + ([__gpu_doctor_gpu.build] | select | list) }}"
      register: __gpu_doctor_binaries

    - name: Read the services
      gpufleet.lab._status:
        gpu: "{{ __gpu_doctor_facts.ansible_facts.gpu }}"
        # Longer than status waits, since a server that is only slow must not become an error.
        patience: 10
      become: "{{ __gpu_doctor_root is succeeded }}"
      ignore_errors: true
      timeout: 300
      register: __gpu_doctor_services
      when: __gpu_doctor_facts.ansible_facts.gpu is defined

- name: Keep what was seen
  gpufleet.lab._doctor_visit:
    visit:
      reading: "{{ [__gpu_doctor_probed, __gpu_doctor_facts] | selectattr('ansible_facts.gpu', 'defined') | first | default(__gpu_doctor_failure) }}"
      binaries: "{{ __gpu_doctor_binaries.results | default([]) }}"
      services: "{{ __gpu_doctor_services.status | default(none) }}"
      ignored_cards: "{{ gpufleet_ignored_cards | default([]) }}"
      driver: "{{ __gpu_doctor_driver }}"
      toolchain: "{{ __gpu_doctor_toolchain }}"
  vars:
    __gpu_doctor_failure: "{{ __gpu_doctor_root if __gpu_doctor_root is unreachable else __gpu_doctor_facts }}"
