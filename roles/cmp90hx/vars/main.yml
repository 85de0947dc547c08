---
# Upstream deletes /usr/local/src/cmp90hx-pwner, and any unit named cmp90hx-gen2.service.
__cmp90hx_folder: "{{ lookup('gpufleet.lab._path', 'CMP90HX_CHECKOUTS') }}"
__cmp90hx_unit: gpufleet-cmp90hx-gen2.service
__cmp90hx_record: "{{ lookup('gpufleet.lab._path', 'CMP90HX_RECORD') }}"
__cmp90hx_format: "{{ lookup('gpufleet.lab._record_format', 'CMP90HX') }}"
__cmp90hx_log: "{{ lookup('gpufleet.lab._path', 'CMP90HX_LOG') }}"
__cmp90hx_gen2_log: "{{ lookup('gpufleet.lab._path', 'CMP90HX_GEN2_LOG') }}"
__cmp90hx_tools: [git, psmisc, ca-certificates]
__cmp90hx_settings:
  present: "{{ cmp90hx_state == 'present' }}"
  consent: "{{ cmp90hx_accept_driver_purge | bool }}"
  other_cards: "{{ cmp90hx_accept_other_cards | bool }}"
  other_release: "{{ cmp90hx_accept_other_release | bool }}"
  gen2: "{{ cmp90hx_gen2 | bool }}"
  retry: "{{ cmp90hx_retry | bool }}"
  download_check: "{{ cmp90hx_download_check }}"
  source: "{{ cmp90hx_source }}"
  nested_source: "{{ cmp90hx_nested_source }}"
