---
- name: Look for the repository among the host's own sources
  gpufleet.lab._cuda_packages_info:
    question: other_sources
    repository: "{{ common_repository }}"
  register: __common_other_sources

# A repository that the owner added is used as it is: the driver may come from it, and a pin would cut off its updates.
- name: Add NVIDIA's repository
  when: __common_other_sources.answer == []
  block:
    - name: Install the repository's key
      ansible.builtin.import_tasks: nvidia_key.yml

    - name: Pin the driver's packages away, then add the apt source
      ansible.builtin.template:
        src: "{{ item | replace('_', '-') }}.j2"
        dest: "{{ __common_nvidia_files[item] }}"
        mode: "0644"
      loop: [apt_pin, apt_source]
      register: __common_apt_source
      when: common_repository.manager == 'apt'

    - name: Add a dnf source for the packages of the {{ common_repository_use }}
      ansible.builtin.yum_repository:
        name: "{{ __common_nvidia_dnf_names[common_repository_use] }}"
        description: NVIDIA CUDA {{ common_repository_use }}
        baseurl: "{{ __common_nvidia_url }}"
        gpgcheck: true
        gpgkey: file://{{ __common_nvidia_files.key }}
        includepkgs: "{{ __common_nvidia_allowed[common_repository_use] }}"
        exclude: "{{ __common_nvidia_forbidden }}"
        module_hotfixes: true
        mode: "0644"
      register: __common_dnf_source
      when: common_repository.manager == 'dnf'

- name: Read the repository
  block:
    - name: Refresh the package lists
      ansible.builtin.import_tasks: refresh.yml

    - name: See that it lists something
      gpufleet.lab._cuda_packages_info:
        question: "{{ 'offers' if common_repository_use == 'toolkit' else 'drivers' }}"
        repository: "{{ common_repository }}"
      register: __common_nvidia_offers
      failed_when: __common_nvidia_offers.answer | default([]) == []
  rescue:
    # Left in place, an unreadable source would also break the host's own updates.
    - name: Take the source out again, if it is new
      ansible.builtin.file:
        path: "{{ __common_nvidia_files.apt_source if common_repository.manager == 'apt' else __common_nvidia_dnf_source }}"
        state: absent
      when: __common_apt_source is changed or __common_dnf_source is changed

    - name: Stop at the unreadable repository
      ansible.builtin.fail:
        msg: >-
          No {{ common_repository_use }} can be listed at {{ __common_nvidia_url }}. Check the network and
          gpufleet_nvidia_url{{ ', or set cuda_toolchain_source: conda' if common_repository_use == 'toolkit' else '' }}.
          {{ __common_nvidia_offers.msg | default('') }}
