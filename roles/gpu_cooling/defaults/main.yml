---
gpu_cooling_mode: auto
gpu_cooling_cards: {}
gpu_cooling_metrics: 127.0.0.1:9835
