---
argument_specs:
  main:
    short_description: Run llama-server instances, and prove each with a real request
    description:
      - Sets the fact C(llama_server_result), with each instance's C(endpoint), C(answer), C(runs_on) and C(curl).
    options: &options
      llama_server_state:
        description: V(absent) removes the instances, their units and their user. Models stay.
        choices: [present, absent]
        default: present
      llama_server_instances:
        description: The instances by name; docs/serving.md lists their keys. One that is no longer listed is removed.
        type: raw
        default: {}
      llama_server_binary:
        description: The server to run. Links are resolved, so an instance stays on its build until this role moves it.
        default: "{{ llama_cpp_result.path | default('/opt/gpufleet/llama.cpp/current') }}/bin/llama-server"
      llama_server_models_dir:
        description: Where downloaded and converted models are kept.
        default: /var/lib/gpufleet/models
      llama_server_api_key:
        description: The API key of every instance that has none of its own.
        type: raw
      llama_server_pdl:
        description: V(false) turns programmatic dependent launch off for every instance, with no rebuild.
        type: bool
        default: true
      llama_server_drain_timeout:
        description: Seconds that running requests get to finish before a restart or a reboot.
        type: int
        default: 300
      llama_server_hf_token:
        description: A Hugging Face token, for gated and private repositories.
        type: raw
      llama_server_hf_endpoint:
        description: The hub, or a mirror of it.
        default: https://huggingface.co
  preflight:
    short_description: Check the instances, their cards, ports and local models, and change nothing
    options: *options
