---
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

- name: Download the archive
  ansible.builtin.get_url:
    url: "{{ __llama_cpp_source.origin }}"
    dest: "{{ __llama_cpp_source.build.path }}"
    checksum: sha256:{{ __llama_cpp_source.build.sha256 }}
    mode: "0644"
    timeout: 60
  register: __llama_cpp_archive
  until: __llama_cpp_archive is succeeded or __llama_cpp_archive.msg is search('checksum|HTTP Error 4')
  retries: 4
  delay: 5
  when: __llama_cpp_source.fetch == 'archive'

- name: Look for an earlier download
  ansible.builtin.stat:
    path: "{{ __llama_cpp_source.download }}"
    get_checksum: false
  register: __llama_cpp_download
  when: __llama_cpp_source.fetch in ['git', 'pypi']

- name: Download the source
  ansible.builtin.include_tasks: download.yml
  when: __llama_cpp_download is not skipped and not __llama_cpp_download.stat.exists
