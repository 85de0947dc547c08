---
minor_changes:
  - llama_server - an instance with ``remote_cards`` runs one model on the cards of several hosts, through a tunnel with
    mutual TLS. The lending hosts have the variables ``llama_server_worker_address``, ``llama_server_worker_port`` and
    ``llama_server_worker_cache_gib``.
  - llama_cpp - a host that borrows or lends a card builds llama.cpp with RPC.
  - The status lists each host's ``workers``, and each instance's ``remote_cards``. The doctor has the findings
    ``worker_down``, ``worker_lost`` and ``tunnel_certificate_ending``.
