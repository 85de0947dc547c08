---
- name: Look at {{ common_conda_path }}
  gpufleet.lab._conda_prefix: &prefix
    path: "{{ common_conda_path }}"
    packages: "{{ common_conda_packages }}"
    force: "{{ common_conda_force | default(false) }}"
    channel: "{{ gpufleet_conda_channel | default('conda-forge') }}"
    library: "{{ __common_rattler_dir }}"
  check_mode: true
  register: __common_conda

- name: Install from conda-forge
  when: __common_conda is changed and not ansible_check_mode
  block:
    - name: Install pip
      ansible.builtin.include_tasks: packages.yml
      vars:
        common_packages: [python3-pip, ca-certificates]

    - name: Make a folder for the conda installer
      ansible.builtin.file:
        path: "{{ __common_rattler_dir | dirname }}"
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
          - --target={{ __common_rattler_dir }}
          - --requirement=/dev/stdin
        stdin: py-rattler=={{ __common_rattler_version }} --hash=sha256:{{ __common_rattler_hashes | join(' --hash=sha256:') }}
        creates: "{{ __common_rattler_dir }}/rattler"
      timeout: 1800

    - name: Install into {{ common_conda_path }}
      gpufleet.lab._conda_prefix: *prefix
