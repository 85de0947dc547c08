---
- name: Install GnuPG
  ansible.builtin.include_tasks: packages.yml
  vars:
    common_packages: [gnupg, ca-certificates]

- name: Make a folder for the unchecked key
  ansible.builtin.tempfile:
    state: directory
  register: __common_scratch

- name: Check the key before it is trusted
  block:
    - name: Download the key
      ansible.builtin.get_url:
        url: "{{ __common_nvidia_url }}/{{ common_repository.key_file }}"
        dest: "{{ __common_scratch.path }}/key"
        mode: "0644"
        timeout: 60

    - name: Read the key's fingerprint
      ansible.builtin.command:
        argv: [gpg, --batch, --homedir, ., --with-colons, --show-keys, key]
        chdir: "{{ __common_scratch.path }}"
      changed_when: false
      timeout: 60
      register: __common_key

    # The whole list is compared, since every key in the file would be trusted.
    - name: Refuse any other key
      ansible.builtin.fail:
        msg: >-
          The key at {{ __common_nvidia_url }} has the fingerprint {{ __common_found | join(' and ') }}, not
          {{ common_repository.key_fingerprint }}. The repository was not added. If NVIDIA has announced
          a new key, set gpufleet_nvidia_key_fingerprint.
      vars:
        __common_found: "{{ __common_key.stdout | regex_findall('(?m)^pub:.*\\nfpr:+(\\w+):') }}"
      when: __common_found != [common_repository.key_fingerprint]

    - name: Make the keyring folder
      ansible.builtin.file:
        path: "{{ __common_nvidia_files.key | dirname }}"
        state: directory
        mode: "0755"

    - name: Trust the key, for this repository alone
      ansible.builtin.copy:
        src: "{{ __common_scratch.path }}/key"
        remote_src: true
        dest: "{{ __common_nvidia_files.key }}"
        mode: "0644"
  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ __common_scratch.path }}"
        state: absent
