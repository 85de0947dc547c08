---
minor_changes:
  - llama_gateway - a conversation returns to the replica that holds its prompt cache.
  - llama_gateway - each model has a queue of its own, limited by ``llama_gateway_max_queue``. Requests beyond it get 429.
    ``llama_gateway_max_connections`` follows from the slots and queues unless it is set.
  - llama_gateway - ``/v1/models`` gives each model's ``kind`` and ``context_length``, and ``/v1/audio/transcriptions`` is
    routed. ``llama_gateway_default_model`` and ``llama_gateway_cors_origins`` are new.
  - llama_gateway - serves Prometheus metrics, writes a scrape configuration, and comes with a Grafana dashboard.
bugfixes:
  - llama_gateway - only the top-level ``model`` of a request chooses the model. A body that is not valid JSON gets 400.
  - llama_gateway - a request that has reached a replica is not sent to another. Doing so let one request crash every
    replica, and cost 8 MiB of memory for each request. Where transparent huge pages are always on, run
    ``systemctl restart gpufleet-gateway`` once to get the whole saving.
  - llama_gateway - the requests of a frozen replica are ended, and a damaged ``replicas.json`` is reported.
  - llama_gateway - no longer passes on llama-server's permission for every web page to read replies. List such pages in
    ``llama_gateway_cors_origins``.
  - llama_server - an embedding or reranking instance takes inputs as long as its ``context``, up to 8192 tokens. Such
    instances restart once.
