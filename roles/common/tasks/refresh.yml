---
# One dead source, such as Proxmox's subscription repository, fails the refresh though the others were read.
- name: Refresh apt's package lists
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 1
    lock_timeout: 600
  timeout: 1800
  changed_when: false
  failed_when: false
  when:
    - ansible_facts.gpu.host.distribution in ['debian', 'ubuntu']
    - not ansible_check_mode
