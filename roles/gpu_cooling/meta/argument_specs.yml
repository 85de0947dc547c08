---
argument_specs:
  main:
    short_description: Hold each card's temperature, and stop its servers before it overheats
    description:
      - Runs a governor under systemd. Sets the fact C(gpu_cooling_result) to its state.
    options:
      gpu_cooling_mode:
        description: V(control), V(observe), which sets nothing, or V(off). V(auto) is control, except in a guest or without systemd.
        type: raw
        default: auto
      gpu_cooling_cards:
        description: Settings by UUID, PCI address, name pattern or V(all). docs/cooling.md lists their keys.
        type: dict
        default: {}
      gpu_cooling_metrics:
        description: Where Prometheus metrics are served. Empty serves none.
        type: raw
        default: 127.0.0.1:9835
