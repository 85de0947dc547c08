---
- name: Look for the repository among the host's own sources
  gpufleet.lab._cuda_packages_info:
    question: other_sources
    repository: "{{ __cuda_toolchain_repository }}"
  register: __cuda_toolchain_other_sources

# A repository that the owner added is used as it is: the driver may come from it, and a pin would cut off its updates.
- name: Add NVIDIA's repository
  when: __cuda_toolchain_other_sources.answer == []
  block:
    - name: Install the repository's key
      ansible.builtin.import_tasks: nvidia_key.yml

    - name: Pin the driver's packages away, then add the apt source
      ansible.builtin.template:
        src: "{{ item | replace('_', '-') }}.j2"
        dest: "{{ __cuda_toolchain_files[item] }}"
        mode: "0644"
      loop: [apt_pin, apt_source]
      when: __cuda_toolchain_repository.manager == 'apt'

    - name: Add the dnf source, without the driver's packages
      ansible.builtin.yum_repository:
        name: gpufleet-cuda
        description: NVIDIA CUDA toolkits
        baseurl: "{{ __cuda_toolchain_url }}"
        gpgcheck: true
        gpgkey: file://{{ __cuda_toolchain_files.key }}
        includepkgs: "{{ __cuda_toolchain_allowed }}"
        exclude: "{{ __cuda_toolchain_forbidden }}"
        mode: "0644"
      when: __cuda_toolchain_repository.manager == 'dnf'

- name: Read the repository
  block:
    - name: Refresh apt's package lists
      ansible.builtin.apt:
        update_cache: true
        update_cache_retries: 1
        lock_timeout: 600
      timeout: 1800
      failed_when: false  # it may be some other source that is dead
      when: __cuda_toolchain_repository.manager == 'apt'

    - name: Ask which toolkits it offers
      gpufleet.lab._cuda_packages_info:
        question: offers
        repository: "{{ __cuda_toolchain_repository }}"
      register: __cuda_toolchain_offered
      failed_when: __cuda_toolchain_offered.answer | default([]) == []
  rescue:
    # Left in place, an unreadable source would also break the host's own updates.
    - name: Take the source out again
      ansible.builtin.file:
        path: "{{ __cuda_toolchain_files[__cuda_toolchain_repository.manager ~ '_source'] }}"
        state: absent

    - name: Stop at the unreadable repository
      ansible.builtin.fail:
        msg: >-
          No toolkit can be listed at {{ __cuda_toolchain_url }}. Check the network and
          cuda_toolchain_nvidia_url, or set cuda_toolchain_source: conda.
          {{ __cuda_toolchain_offered.msg | default('') }}

- name: Keep the offers for the plan
  ansible.builtin.set_fact:
    __cuda_toolchain_offers: "{{ __cuda_toolchain_offered.answer }}"
