---
# site.yml has made the checks already, but the cards may have got their driver since.
- name: Check everything that needs no change
  ansible.builtin.include_tasks: "{{ 'plan' if __gpufleet_playbook_checks | default(false) else 'preflight' }}.yml"

# A server that runs on the old driver goes on working. Once stopped, it could not get its cards back.
- name: Run the instances, unless the driver waits for a reboot
  ansible.builtin.include_tasks: run.yml
  when: not __llama_server_plan.held
