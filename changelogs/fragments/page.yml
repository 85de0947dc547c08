---
minor_changes:
  - llama_gateway - a browser gets a page at the gateway's address. It shows each model's state, hosts, context and queue, has a
    box to try a model, and gives lines for clients. ``make up`` ends with its address.
  - llama_gateway - ``llama_gateway_port`` takes ``auto``, which chooses a free port and keeps it. ``llama_gateway_result`` has the
    ``port``.
  - A plain ``make up`` now runs a gateway on loopback, for which it installs HAProxy, and takes other ports if 8000 or 8080 is in
    use. The new lookup ``free_port`` chooses the instance's. To do without the gateway, set ``llama_gateway_enabled`` to ``false``
    in ``inventories/local/host_vars/localhost.yml``.
