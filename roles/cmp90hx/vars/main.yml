---
# Upstream deletes /usr/local/src/cmp90hx-pwner, and any unit named cmp90hx-gen2.service.
__cmp90hx_folder: /opt/gpufleet/cmp90hx
__cmp90hx_unit: gpufleet-cmp90hx-gen2.service
__cmp90hx_record: /var/lib/gpufleet/cmp90hx.json
__cmp90hx_wishes:
  present: "{{ cmp90hx_state == 'present' }}"
  consent: "{{ cmp90hx_accept_driver_purge | bool }}"
  other_cards: "{{ cmp90hx_accept_other_cards | bool }}"
  other_release: "{{ cmp90hx_accept_other_release | bool }}"
  gen2: "{{ cmp90hx_gen2 | bool }}"
  retry: "{{ cmp90hx_retry | bool }}"
  download_check: "{{ cmp90hx_download_check }}"
  source: "{{ cmp90hx_source }}"
  nested_source: "{{ cmp90hx_nested_source }}"
