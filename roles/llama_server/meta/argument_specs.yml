---
argument_specs:
  main:
    short_description: Run llama-server instances, and test each with a real request
    description:
      - Sets the fact C(llama_server_result), with each instance's C(endpoint), its C(answer) to the test request, what
        it C(runs_on), and a C(curl) command to try it with.
    options: &options
      llama_server_state:
        description: V(absent) removes the instances, their services and their user. Models are kept.
        choices: [present, absent]
        default: present
      llama_server_instances:
        description:
          - The servers to run, as a mapping from each instance's name to its settings. The keys below are those of one
            instance.
          - A name has up to 63 letters, digits, C(_), C(.) and C(-), and starts with a letter or digit. An instance
            that you delete from the mapping is removed from the host, and its model is kept.
          - V({}) removes them all. Leaving the variable out does not, and is an error on a host that has instances.
        type: raw
        # For the documentation only: Ansible does not check the keys of a raw value, so our own parser reports mistakes.
        options:
          model:
            description:
              - The model to serve, unless the instance has C(models). Give a name on Hugging Face such as
                V(org/repo:Q4_K_M), a path on the host, or a mapping with exactly one of the keys C(path), C(url),
                C(controller) and C(hf_repo).
              - For a model in several files, name the first one, which ends like C(-00001-of-00003.gguf).
            type: raw
            options:
              path:
                description:
                  - The path of a GGUF file on the host, from V(/) or V(~/). All users must be able to read it, and under systemd
                    it cannot be in C(/tmp) or C(/var/tmp).
              url:
                description:
                  - The HTTP or HTTPS address of a GGUF file, without a user name or password. It needs C(sha256).
              controller:
                description:
                  - The path of a GGUF file on the machine that runs Ansible. It is copied to the host once, and needs
                    C(sha256).
              hf_repo:
                description: A Hugging Face repository, as V(owner/name). It needs either C(file) or C(convert).
              file:
                description:
                  - The GGUF file to download from C(hf_repo). It is checked against the checksum that the hub
                    publishes.
              convert:
                description:
                  - Download the safetensors files of C(hf_repo), and convert them once to a GGUF file of this type. The
                    types are V(f32), V(f16), V(bf16) and V(q8_0), and V(true) means V(f16).
                type: raw
              revision:
                description:
                  - The branch, tag or commit of C(hf_repo). A branch is looked up at the first download only, so change
                    this value to get a newer file.
                default: main
              sha256:
                description:
                  - The checksum of the file. For a model in several files, give a list in their order. It is optional
                    with C(path) and C(file), and cannot be used with C(convert).
                type: raw
          models:
            description:
              - Several models to load on demand, as a mapping from each one's name to the model. In place of the model,
                an entry may have the keys C(model), C(mmproj), C(draft), C(alias), C(context), C(parallel),
                C(options), C(unload_after), C(enabled) and C(load_at_start).
            type: dict
          max_loaded:
            description: How many of C(models) may be loaded at once, from 1 to 16. By default, as many as fit, up to 4.
            type: int
          unload_after:
            description: How long each of C(models) stays loaded without a request, such as V(15m).
            default: never
          enabled:
            description:
              - V(false) keeps the instance in the inventory and takes it off the host. It then needs neither its cards
                nor its port, and C(prune) keeps its model.
            type: bool
            default: true
          build:
            description:
              - The entry of C(llama_cpp_builds) to run. By default the instance runs O(llama_server_binary).
          mmproj:
            description:
              - A multimodal projector, which lets the model read images or audio. It is written like C(model). A model
                that is given by its name on Hugging Face gets its repository's, unless this is V(none).
            type: raw
          draft:
            description:
              - A small draft model for speculative decoding, written like C(model). The name of a repository stands for
                its drafter, such as an C(mtp-) file, if it has one. V(none) fetches no drafter for C(draft-mtp).
            type: raw
          cards:
            description:
              - The cards to run on. V(all) is every card, or the CPU on a host that has none, and V(none) is the CPU.
              - V(auto) is the fewest cards that hold the instance beside the others.
              - A list picks cards by PCI address, UUID or name. A mapping with the key C(where) picks them by a
                JMESPath expression over each card's facts.
            type: raw
            default: all
          remote_cards:
            description:
              - Cards of other hosts to run the model on too, as a mapping from each host's name in the inventory to its
                cards. They are written like C(cards), or as V(cpu) to lend that host's CPU.
              - It does not go with C(models) or C(cards=auto).
            type: dict
          context:
            description:
              - The size of the context, in tokens, such as V(32768) or V(32k). Requests that run at once share it. By
                default llama.cpp chooses it.
            type: raw
          parallel:
            description:
              - The number of slots, which is how many requests the server works on at once, from 1 to 256. By default
                llama.cpp chooses it.
            type: int
          host:
            description:
              - The IP address to listen on. Any address but loopback needs an API key, or C(allow_unauthenticated).
            default: 127.0.0.1
          port:
            description: The port to listen on, from 1024 to 65535. Each instance of a host needs its own.
            type: int
            default: 8080
          status_port:
            description:
              - The port on which a gateway asks whether the instance takes new requests. By default it is C(port) plus
                10000, or minus 10000 if C(port) is above 55535.
            type: int
          alias:
            description:
              - The model's name in the API, or several names with commas between them. By default it is the instance's
                name.
          api_key:
            description:
              - The key that clients must send. By default it is O(llama_server_api_key).
              - It may have up to 512 ASCII characters, with no space and no leading C(#). An empty key is an error.
          allow_unauthenticated:
            description: Allow the instance to listen beyond loopback without an API key.
            type: bool
            default: false
          pdl:
            description:
              - Whether this instance uses CUDA's programmatic dependent launch. By default it is O(llama_server_pdl).
            type: bool
          options:
            description:
              - Any other llama-server flags, as a mapping from the flag's name to its value. They are checked against
                the program before any server is touched.
            type: dict
            default: {}
          environment:
            description:
              - Further environment variables for the server. V(true) sets one to 1, and V(false) leaves it unset. Do
                not put secrets here.
            type: dict
            default: {}
          keep_conversations:
            description:
              - How much disk the instance may use for its conversations, such as V(20G), so that they need not be
                computed again after a swap, an unload or a restart. The files hold users' text. Off by default.
            type: raw
          start_timeout:
            description:
              - How long the model may take to load, in seconds or as V(10m). The first answer then gets the same time
                again, and at least 60 seconds.
            type: raw
            default: 600
      llama_server_binary:
        description:
          - The llama-server program to run. Symbolic links are resolved when the role runs, so an instance keeps its
            build until this role restarts it.
        default: "{{ llama_cpp_result.path | default('/opt/gpufleet/llama.cpp/current') }}/bin/llama-server"
      llama_server_models_dir:
        description: The folder on the host that holds downloaded and converted models.
        default: /var/lib/gpufleet/models
      llama_server_api_key:
        description: The API key of every instance that has no C(api_key) of its own.
        type: raw
      llama_server_pdl:
        description:
          - V(false) turns off CUDA's programmatic dependent launch (PDL), which overlaps the start of one kernel with
            the end of another. It applies to every instance that has no C(pdl) of its own, and needs no rebuild.
        type: bool
        default: true
      llama_server_drain_timeout:
        description: How long running requests get to finish before a restart or a reboot, in seconds or as V(5m).
        type: raw
        default: 300
      llama_server_worker_address:
        description:
          - The name or IP address at which other hosts find the cards that this host lends. By default it is
            C(llama_gateway_replica_address), then C(ansible_host), then the host's name.
        type: raw
      llama_server_worker_port:
        description: The first of 64 ports, of which each card that this host lends takes one for its tunnel.
        type: int
        default: 9840
      llama_server_worker_cache_gib:
        description:
          - How many GiB of weights each worker of this host may keep on disk. V(auto) is as much as its card has, and
            V(0) keeps none.
        type: raw
        default: auto
      llama_server_worker_allow_local_users:
        description:
          - Let this host lend cards although it cannot give its workers a network namespace, as in an unprivileged
            Docker container. Any user of the host can then run code in a worker.
        type: bool
        default: false
      llama_server_hf_token:
        description:
          - A Hugging Face token, for gated and private repositories. It is sent only to the hub, and is not stored.
        type: raw
      llama_server_hf_endpoint:
        description: The address of the Hugging Face hub, or of a mirror.
        default: https://huggingface.co
  preflight:
    short_description: Check the instances, their cards, ports and local models, and change nothing
    options: *options
