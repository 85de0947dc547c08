---
- name: Choose the targets, and read what this boot made of them
  gpufleet.lab._unlock_status:
    gpu: "{{ ansible_facts.gpu }}"
    wishes: "{{ __gpu_unlock_asked }}"
  register: __gpu_unlock_status

- name: Retreat from an unlock that has cost a card
  when: __gpu_unlock_status.casualty is not none
  block:
    - name: Note the retreat, so that no later run undoes it unasked
      ansible.builtin.copy:
        content: "{{ __gpu_unlock_status.record | combine({'format': 1, 'retreat': __gpu_unlock_status.casualty}) | to_json }}"
        dest: "{{ __gpu_unlock_record }}"
        mode: "0644"

    - name: Take the targets out again
      gpufleet.lab.kernel_cmdline:
        parameters: {gpu_unlock.targets: null}
        state: absent

    - name: Stop at the dead card
      ansible.builtin.fail:
        msg: >-
          {{ __gpu_unlock_status.casualty }} gpu_unlock.targets has been taken out, so the next boot goes without it.
          Power the host off for 30 seconds; a reboot may not be enough. To try again after that, run once with
          -e gpu_unlock_retry=true.
