---
- name: Install the build tools
  ansible.builtin.include_role:
    name: gpufleet.lab.common
    tasks_from: packages
  vars:
    common_packages: "{{ __llama_cpp_packages + ['ca-certificates'] }}"
  when: __llama_cpp_packages | length > 0

- name: Add the build user
  ansible.builtin.user:
    name: "{{ __llama_cpp_user }}"
    comment: llama.cpp builds (gpufleet.lab)
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the downloads folder
  ansible.builtin.file:
    path: "{{ __llama_cpp_downloads }}"
    state: directory
    mode: "0755"

- name: Check out the pinned commit
  ansible.builtin.git:
    repo: "{{ __llama_cpp_source.origin }}"
    dest: "{{ __llama_cpp_source.build.path }}"
    version: "{{ __llama_cpp_source.build.commit }}"
    # With the commit as refspec, only that commit is fetched.
    refspec: "{{ __llama_cpp_source.build.commit }}"
    depth: 1
    force: true
  environment:
    GIT_TERMINAL_PROMPT: "0"
  timeout: 3600
  when: __llama_cpp_source.fetch == 'git'

- name: Download the archive
  ansible.builtin.get_url:
    url: "{{ __llama_cpp_source.origin }}"
    dest: "{{ __llama_cpp_source.build.path }}"
    checksum: sha256:{{ __llama_cpp_source.build.sha256 }}
    mode: "0644"
    timeout: 60
  when: __llama_cpp_source.fetch == 'archive'

- name: Download the source distribution
  when: __llama_cpp_source.fetch == 'pypi'
  vars:
    __llama_cpp_folder: "{{ __llama_cpp_source.build.path | dirname }}"
  block:
    - name: Make a folder for pip
      ansible.builtin.file:
        path: "{{ __llama_cpp_folder }}"
        state: directory
        owner: "{{ __llama_cpp_user }}"
        mode: "0755"

    - name: Pin the source distribution
      ansible.builtin.copy:
        content: |
          --no-binary {{ __llama_cpp_source.origin.split('==')[0] }}
          {{ __llama_cpp_source.origin }} --hash=sha256:{{ __llama_cpp_source.build.sha256 }}
        dest: "{{ __llama_cpp_folder }}.txt"
        mode: "0644"

    # Not as root: pip runs the package's build backend to read its metadata.
    - name: Download it with the host's pip settings
      ansible.builtin.command:
        cmd: >-
          runuser --user {{ __llama_cpp_user }} -- {{ ansible_facts.gpu.tools.python3 | default('python3', true) | quote }}
          -m pip download --no-deps --no-cache-dir --dest . --requirement {{ __llama_cpp_folder }}.txt
        chdir: "{{ __llama_cpp_folder }}"
        creates: "{{ __llama_cpp_source.build.path }}"
      timeout: 3600
