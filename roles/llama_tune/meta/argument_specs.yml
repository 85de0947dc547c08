---
argument_specs:
  main:
    short_description: Measure which settings answer a typical request soonest
    description:
      - Each instance is drained and stopped while it is measured, with any others that share its cards.
      - The result is stored on the host, and the llama_server role applies it on its next run.
      - Sets the fact C(llama_tune_result), with each instance's chosen C(options), the C(reason) and all C(results).
    options: &options
      llama_tune_state:
        description:
          - V(absent) deletes the results, so that the next C(make up) goes back to the untuned settings.
        choices: [present, absent]
        default: present
      llama_tune_instances:
        description:
          - The instances to tune, as a list of names or with commas between them. By default all are tuned, except
            those for embedding or reranking.
        type: raw
        default: []
      llama_tune_prompt_tokens:
        description:
          - The length of a typical prompt, such as V(20000) or V(20k). Do not count a part that stays cached between
            requests.
        type: raw
        default: 2000
      llama_tune_output_tokens:
        description: The length of a typical reply, reasoning included.
        type: raw
        default: 500
      llama_tune_clients:
        description: How many clients send such a request at once. With more than four, the number of slots is tuned too.
        type: raw
        default: 1
      llama_tune_ngrams:
        description:
          - Also try drafting from n-grams of the text so far. That speeds up edits, but can change a reply even at
            temperature 0.
        type: bool
        default: false
      llama_tune_sweep:
        description:
          - Also measure under lower power limits and clock limits, and name the best. V(efficiency) looks for the least
            energy within C(llama_tune_speed_loss), and V(speed) for the least energy that costs no measurable speed.
          - It needs the governor in V(control) mode, and has a C(llama_tune_budget) of its own. V(off) sweeps nothing.
        type: raw
        default: "off"
      llama_tune_speed_loss:
        description: How much speed a sweep for V(efficiency) may give up, in whole percent.
        type: raw
        default: 5%
      llama_tune_plots_dir:
        description: The folder on the controller in which each sweep is drawn, as C(HOST-INSTANCE.svg).
        type: str
        default: ~/.cache/gpufleet/plots
      llama_tune_budget:
        description:
          - The longest time to spend on each instance, waiting included. Give a time such as V(10m) or V(1h). A plain
            number from 60 up is taken as seconds.
        type: raw
        default: 15m
      llama_tune_cool_celsius:
        description:
          - Each measurement waits until the cards have cooled to this temperature. V(auto) is 25 °C below each card's
            limit.
        type: raw
        default: auto
      llama_tune_force:
        description: Measure again even if a complete and current result for this request is stored.
        type: bool
        default: false
  preflight:
    short_description: Check the variables and that each instance can be measured, and change nothing
    options: *options
