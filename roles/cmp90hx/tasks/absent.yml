---
- name: Go back to a stock driver
  ansible.builtin.include_tasks: restore.yml
  when: __cmp90hx_status.record.cards is defined

- name: Stop setting the links
  ansible.builtin.import_tasks: no_gen2.yml

- name: Remove the checkouts, the logs and the record
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ __cmp90hx_folder }}", "{{ __cmp90hx_log }}", "{{ __cmp90hx_gen2_log }}", "{{ __cmp90hx_record }}"]
