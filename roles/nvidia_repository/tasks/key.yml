---
- name: Install GnuPG
  ansible.builtin.include_role:
    name: gpufleet.lab.host_packages
  vars:
    host_packages_names: [gnupg, ca-certificates]

- name: Make a folder for the unchecked key
  ansible.builtin.tempfile:
    state: directory
  register: __nvidia_repository_scratch

- name: Check the key before it is trusted
  block:
    - name: Download the key
      ansible.builtin.get_url:
        url: "{{ __nvidia_repository_url }}/{{ nvidia_repository_source.key_file }}"
        dest: "{{ __nvidia_repository_scratch.path }}/key"
        mode: "0644"
        timeout: 60

    - name: Read the key's fingerprint
      ansible.builtin.command:
        argv: [gpg, --batch, --homedir, ., --with-colons, --show-keys, key]
        chdir: "{{ __nvidia_repository_scratch.path }}"
      changed_when: false
      timeout: 60
      register: __nvidia_repository_key

    # The whole list is compared, since every key in the file would be trusted.
    - name: Refuse any other key
      ansible.builtin.fail:
        msg: >-
          The key at {{ __nvidia_repository_url }} has the fingerprint {{ __nvidia_repository_found | join(' and ') }}, not
          {{ nvidia_repository_source.key_fingerprint }}. The repository was not added. If NVIDIA has announced
          a new key, set gpufleet_nvidia_key_fingerprint.
      vars:
        __nvidia_repository_found: "{{ __nvidia_repository_key.stdout | regex_findall('(?m)^pub:.*\\nfpr:+(\\w+):') }}"
      when: __nvidia_repository_found != [nvidia_repository_source.key_fingerprint]

    - name: Make the keyring folder
      ansible.builtin.file:
        path: "{{ __nvidia_repository_files.key | dirname }}"
        state: directory
        mode: "0755"

    - name: Trust the key, for this repository alone
      ansible.builtin.copy:
        src: "{{ __nvidia_repository_scratch.path }}/key"
        remote_src: true
        dest: "{{ __nvidia_repository_files.key }}"
        mode: "0644"
  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ __nvidia_repository_scratch.path }}"
        state: absent
