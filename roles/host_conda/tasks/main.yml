---
- name: Look at {{ host_conda_path }}
  gpufleet.lab._conda_prefix: &prefix
    path: "{{ host_conda_path }}"
    packages: "{{ host_conda_packages }}"
    force: "{{ host_conda_force | default(false) }}"
    channel: "{{ gpufleet_conda_channel | default('conda-forge') }}"
    library: "{{ __host_conda_rattler_dir }}"
  check_mode: true
  register: __host_conda_prefix

- name: Install from conda-forge
  when: __host_conda_prefix is changed and not lookup('gpufleet.lab._dry_run')
  block:
    - name: Install pip
      ansible.builtin.include_role:
        name: gpufleet.lab.host_packages
      vars:
        host_packages_names: [python3-pip, ca-certificates]

    - name: Make a folder for the conda installer
      ansible.builtin.file:
        path: "{{ __host_conda_rattler_dir | dirname }}"
        state: directory
        mode: "0755"

    # Not the pip module: it cannot tell what a --target folder holds.
    - name: Fetch the conda installer, pinned and checked
      ansible.builtin.command:
        argv:
          - "{{ ansible_facts.gpu.tools.python3 | default('python3', true) }}"
          - -m
          - pip
          - install
          - --no-deps
          - "--only-binary=:all:"
          - --no-cache-dir
          - --upgrade
          - --target={{ __host_conda_rattler_dir }}
          - --requirement=/dev/stdin
        stdin: py-rattler=={{ __host_conda_rattler_version }} --hash=sha256:{{ __host_conda_rattler_hashes | join(' --hash=sha256:') }}
        creates: "{{ __host_conda_rattler_dir }}/rattler"
      timeout: 1800

    - name: Install into {{ host_conda_path }}
      gpufleet.lab._conda_prefix: *prefix
