---
- name: Make the folder for the role's record
  ansible.builtin.file:
    path: "{{ __gpu_unlock_record | dirname }}"
    state: directory
    mode: "0755"

- name: Note that the role has begun, so that removal finds its work
  ansible.builtin.copy:
    content: "{{ {'format': __gpu_unlock_format, 'commit': none} | to_json }}"
    dest: "{{ __gpu_unlock_record }}"
    mode: "0644"

- name: Add the build user
  ansible.builtin.user:
    name: "{{ __gpu_unlock_user }}"
    comment: gpu-unlock builds (gpufleet.lab)
    system: true
    home: "{{ __gpu_unlock_work_dir }}/source"
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the folder for NVIDIA's files
  ansible.builtin.file:
    path: "{{ __gpu_unlock_work_dir }}/inputs"
    state: directory
    mode: "0755"

# Upstream's own downloader checks no hash.
- name: Get NVIDIA's files, and check them
  ansible.builtin.get_url:
    url: "{{ item.url }}"
    dest: "{{ __gpu_unlock_work_dir }}/inputs/{{ item.name }}"
    checksum: sha256:{{ item.sha256 }}
    mode: "0644"
    timeout: 60
  loop: "{{ __gpu_unlock_status.inputs }}"
  loop_control:
    label: "{{ item.name }}"

- name: Remove the last checkout
  ansible.builtin.file:
    path: "{{ __gpu_unlock_work_dir }}/source"
    state: absent

- name: Check out the pinned commit
  ansible.builtin.git:
    repo: "{{ __gpu_unlock_status.source.git }}"
    dest: "{{ __gpu_unlock_work_dir }}/source"
    version: "{{ __gpu_unlock_status.source.commit }}"
  environment:
    GIT_TERMINAL_PROMPT: "0"
  timeout: 1800

# makepkg takes its inputs from SRCDEST, and refuses to start unless it can write there.
- name: Make a folder for the build's own downloads
  ansible.builtin.file:
    path: "{{ __gpu_unlock_downloads }}"
    state: directory
    mode: "0755"

- name: Link the checked files into it
  ansible.builtin.file:
    src: "{{ __gpu_unlock_work_dir }}/inputs/{{ item }}"
    dest: "{{ __gpu_unlock_downloads }}/{{ item }}"
    state: link
  loop: "{{ __gpu_unlock_status.inputs | map(attribute='name') }}"

- name: Hand the checkout to the build user, since the build writes into .git
  ansible.builtin.file:
    path: "{{ __gpu_unlock_work_dir }}/source"
    owner: "{{ __gpu_unlock_user }}"
    recurse: true
    follow: false

- name: Build the packages
  ansible.builtin.command:
    cmd: >-
      runuser --user {{ __gpu_unlock_user }} --
      make {{ __gpu_unlock_status.format }} INPUTS={{ __gpu_unlock_work_dir }}/inputs SRCDEST={{ __gpu_unlock_downloads }}
    chdir: "{{ __gpu_unlock_work_dir }}/source"
  changed_when: true
  timeout: 3600

- name: Find the packages
  ansible.builtin.find:
    paths: "{{ __gpu_unlock_work_dir }}/source/{{ __gpu_unlock_outputs[__gpu_unlock_status.format] }}"
    patterns: gpu-unlock-(dkms|firmware)[-_][0-9].*\.(deb|rpm|zst)$
    use_regex: true
  register: __gpu_unlock_packages
  failed_when: __gpu_unlock_packages.matched != 2

- name: Install both packages
  gpufleet.lab._packages:
    action: files
    names: "{{ __gpu_unlock_packages.files | map(attribute='path') }}"
