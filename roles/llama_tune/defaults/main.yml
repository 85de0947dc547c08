---
llama_tune_state: present
llama_tune_instances: []
llama_tune_prompt_tokens: 2000
llama_tune_output_tokens: 500
llama_tune_budget: 15m
llama_tune_cool_celsius: auto
llama_tune_force: false
llama_tune_clients: 1
llama_tune_ngrams: false
llama_tune_sweep: "off"
llama_tune_speed_loss: 5%
llama_tune_plots_dir: ~/.cache/gpufleet/plots
