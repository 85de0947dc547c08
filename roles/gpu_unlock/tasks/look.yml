---
- name: Choose the targets, and read what this boot made of them
  gpufleet.lab._unlock_status:
    gpu: "{{ ansible_facts.gpu }}"
    settings: "{{ __gpu_unlock_asked }}"
  register: __gpu_unlock_status

- name: Roll back an unlock that has cost a card
  when: __gpu_unlock_status.dead_target is not none
  block:
    - name: Note the rollback, so that no later run undoes it unasked
      ansible.builtin.copy:
        # Hosts have the reason under this key since the first release.
        content: >-
          {{ __gpu_unlock_status.record
             | combine({'format': __gpu_unlock_format, 'retreat': __gpu_unlock_status.dead_target}) | to_json }}
        dest: "{{ __gpu_unlock_record }}"
        mode: "0644"

    - name: Take the targets out again
      gpufleet.lab._gpu_unlock:
        step: boot
        reason: gpu_unlock.targets is taken out
        parameters: {gpu_unlock.targets: null}
        state: absent

    - name: Stop at the dead card
      ansible.builtin.fail:
        msg: >-
          {{ __gpu_unlock_status.dead_target }} gpu_unlock.targets has been taken out, so the next boot goes without it.
          Power the host off for 30 seconds; a reboot may not be enough. To try again after that, run once with
          -e gpu_unlock_retry=true.
