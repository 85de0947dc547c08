---
# Five CMP 90HX. Four share a large model, and the one on the x4 link gets a small model of its own.
llama_server_instances:
  large:
    model: {path: /srv/models/large-Q4_K_M-00001-of-00002.gguf}  # the other parts lie beside it
    draft: {path: /srv/models/large-draft-Q8_0.gguf}
    cards: ["01:00.0", "02:00.0", "03:00.0", "04:00.0"]
    host: 0.0.0.0
    options: {split-mode: layer, spec-type: draft-simple}
  small:
    model: {path: /srv/models/small-Q8_0.gguf}
    cards: ["05:00.0"]
    host: 0.0.0.0
    port: 8081

gpu_cooling_cards:
  all: {profile: chilled}

# To unlock them, after reading docs/unlock.md:
# cmp90hx_enabled: true
# cmp90hx_accept_driver_purge: true
# cmp90hx_gen2: true
