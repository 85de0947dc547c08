---
minor_changes:
  - llama_gateway - a browser gets a page at the gateway's address. It shows each model's state, hosts, context and queue, has a
    box to try a model, and gives lines for clients. ``make up`` ends with its address.
