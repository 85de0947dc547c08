---
# The folder gets its name only when it is whole, so neither a killed run nor a second one leaves half a source.
- name: Make a scratch folder
  ansible.builtin.tempfile:
    path: "{{ __llama_cpp_downloads }}"
    state: directory
  register: __llama_cpp_scratch

- name: Download into it
  vars:
    __llama_cpp_folder: "{{ __llama_cpp_scratch.path }}/source"
  block:
    - name: Check out the pinned commit
      ansible.builtin.git:
        repo: "{{ __llama_cpp_source.origin }}"
        dest: "{{ __llama_cpp_folder }}"
        version: "{{ __llama_cpp_source.build.commit }}"
        # With the commit as refspec, only that commit is fetched.
        refspec: "{{ __llama_cpp_source.build.commit }}"
        depth: 1
      environment:
        GIT_TERMINAL_PROMPT: "0"
      timeout: 3600
      when: __llama_cpp_source.fetch == 'git'

    - name: Download the source distribution
      when: __llama_cpp_source.fetch == 'pypi'
      block:
        - name: Hand the folder to the build user
          ansible.builtin.file:
            path: "{{ __llama_cpp_scratch.path }}"
            state: directory
            owner: "{{ __llama_cpp_user }}"
            mode: "0755"

        - name: Pin the source distribution
          ansible.builtin.copy:
            content: |
              --no-binary {{ __llama_cpp_source.origin.split('==')[0] }}
              {{ __llama_cpp_source.origin }} --hash=sha256:{{ __llama_cpp_source.build.sha256 }}
            dest: "{{ __llama_cpp_scratch.path }}/pin.txt"
            mode: "0644"

        # Not as root: pip runs the package's build backend to read its metadata.
        - name: Download it with the host's pip settings
          ansible.builtin.command:
            cmd: >-
              runuser --user {{ __llama_cpp_user }} -- {{ ansible_facts.gpu.tools.python3 | default('python3', true) | quote }}
              -m pip download --no-deps --no-cache-dir --dest source --requirement pin.txt
            chdir: "{{ __llama_cpp_scratch.path }}"
            creates: "{{ __llama_cpp_folder }}"
          timeout: 3600

    - name: Give the source its name
      ansible.builtin.command:
        argv: [mv, --no-target-directory, "{{ __llama_cpp_folder }}", "{{ __llama_cpp_source.download }}"]
        creates: "{{ __llama_cpp_source.download }}"
      register: __llama_cpp_moved
      # Another run was faster.
      failed_when: __llama_cpp_moved.rc != 0 and 'not empty' not in __llama_cpp_moved.stderr
      environment:
        LC_ALL: C
      timeout: 60
  always:
    - name: Remove the scratch folder
      ansible.builtin.file:
        path: "{{ __llama_cpp_scratch.path }}"
        state: absent
