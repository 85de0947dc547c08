---
cmp90hx_enabled: false
cmp90hx_state: present
cmp90hx_accept_driver_purge: false
cmp90hx_accept_other_cards: false
cmp90hx_accept_other_release: false
cmp90hx_gen2: false
cmp90hx_retry: false
cmp90hx_source:
  git: https://github.com/iatethelogs/cmp90hx_pwner.git
  commit: 73bc5ea4
cmp90hx_nested_source:
  git: https://github.com/Wh1stle05/cmp90hx.git
  commit: 5b44a8c1
cmp90hx_download_check: https://download.nvidia.com/XFree86/Linux-x86_64/610.43.03/NVIDIA-Linux-x86_64-610.43.03.run
