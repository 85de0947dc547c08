---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. README.md says what it does.
    release_date: '2026-12-26'
  0.2.0:
    changes:
      bugfixes:
        - An instance that is not indented under ``llama_server_instances``, a key
          given as a variable such as ``llama_server_port``, and ``null`` or a list
          that an INI file leaves as text are errors.
        - Card names match without their spaces and may be separated by commas. An
          index in ``gpufleet_ignored_cards`` is an error, and an entry that fits
          no card gives a warning.
        - The role ``gpu_doctor`` writes one report on all hosts also under ``serial``
          and under the ``free`` strategy.
        - Values that YAML reads as other numbers, such as ``3.10``, ``3:2`` and ``0xff``,
          are taken as they were typed.
        - cmp90hx - keep upstream from running files that other users have put in
          ``/tmp`` or ``/var/tmp``.
        - cmp90hx - purge the stock driver's packages on Debian too, so that a failed
          installation ends with a working driver. The container toolkit now stays.
        - gpu_cooling - a damaged or newer file no longer leaves a hot or fanless
          card unguarded.
        - gpu_cooling - a laptop's card is no longer stopped at the limit that it
          holds by itself.
        - gpu_cooling - the governor allows for a die that jumps with the load, reacts
          to throttling from hot memory, keeps to the fans' range, lengthens repeated
          drains, and reads nested power limits.
        - gpu_doctor - a link that is as wide as its slot allows is a note, and no
          longer a warning.
        - gpu_unlock - give makepkg a folder that it can write, and take the firmware
          list from the built module.
        - kernel_cmdline - keep a change through kernel upgrades with systemd-boot,
          dracut's unified images and Fedora's entries, and refuse a boot entry that
          was pasted into ``/etc/kernel/cmdline``.
        - llama_gateway - a request that has reached a replica is not sent to another.
          Doing so let one request crash every replica, and cost 8 MiB of memory for
          each request. Where transparent huge pages are always on, run ``systemctl
          restart gpufleet-gateway`` once to get the whole saving.
        - llama_gateway - no longer passes on llama-server's permission for every
          web page to read replies. List such pages in ``llama_gateway_cors_origins``.
        - llama_gateway - only the top-level ``model`` of a request chooses the model.
          A body that is not valid JSON gets 400.
        - llama_gateway - the requests of a frozen replica are ended, and a damaged
          ``replicas.json`` is reported.
        - llama_gateway, status - an instance that has both an API key and ``api-prefix``
          is no longer taken to be down.
        - llama_server - a damaged ``process.json`` leads to a restart, and no longer
          to an error about another program.
        - llama_server - a value that llama-server would read only in part, such as
          ``0,7``, is refused, and so is an ``/etc/llama.cpp/config.ini`` that would
          apply to the instances.
        - llama_server - a whole model needs neither the hub nor the record of checksums,
          and a file of zeros after the GGUF mark is refused.
        - llama_server - an embedding or reranking instance takes inputs as long as
          its ``context``, up to 8192 tokens. Such instances restart once.
        - llama_server - downloads wait out the hub's rate limit, use bounded ranges,
          resume a cut reply that states no length, and give up on a server that keeps
          starting anew. A gated repository and a full disk are named as the cause.
        - llama_server, llama_gateway - the endpoint and the ``curl`` line of a remote
          host work from the controller.
        - llama_tune - an ``f32`` cache no longer ends a run.
        - nvidia_driver - no longer says that a driver is kept on a host where the
          cmp90hx role purges it.
        - nvidia_driver - pass over Ubuntu's transitional packages, which install
          another branch than their name says.
        - nvidia_driver - update the driver within its branch when a new kernel's
          signed module needs that.
        - site - ``llama_cpp_state=absent`` is refused while instances need the build.
          It was deleted under them.
        - toolchain_plan - refuse a Jetson instead of planning a CPU build. Put ``Jetson``
          in ``gpufleet_ignored_cards`` to get that build.
      minor_changes:
        - A host that does not come back well from a reboot also stops the restarts
          of servers on the other hosts.
        - Bare ``make`` prints help, and a word that a command does not know stops
          it. Once ``make init`` has written ``inventories/default``, the commands
          act on that inventory.
        - New playbooks and ``make`` commands are ``init``, ``pause``, ``resume``,
          ``logs``, ``rollback``, ``models`` and ``prune``. The tags of ``site`` and
          ``plan`` are the roles' names.
        - The callback ``gpufleet.lab.summary`` prints progress, what changed and
          why, and the endpoints. The ``make`` commands use it, and ``ARGS=-v`` gives
          Ansible's usual output.
        - The doctor reports an instance, a gateway or a replica that is down as an
          error, and its page and JSON show the services. The filter ``diagnose``
          takes them as the optional argument ``services``.
        - The playbook ``fit`` (``make fit``) says which quantisations of a model
          fit each host.
        - The playbook ``plan`` (``make plan``) says for each host what ``site`` would
          install, remove, download, compile, restart or reboot, and why. ``gpufleet_plan_file``
          also writes that as JSON.
        - The playbook ``status`` (``make status``) shows the cards, the instances,
          the governor, the gateway with its replicas, and what waits. ``gpufleet_status_file``
          also writes that as JSON.
        - The roles work under strategies other than ``linear``. Only a step that
          would be unsafe there is refused.
        - The status lists each host's ``workers``, and each instance's ``remote_cards``.
          The doctor has the findings ``worker_down``, ``worker_lost`` and ``tunnel_certificate_ending``.
        - ansible-doc describes the keys of an instance, a model, a card's cooling
          settings and ``llama_cpp_source``. The variables that several roles share
          are described under the role ``gpufleet.lab.gpufleet``, which has no tasks.
        - gpu_cooling - ``clock_limit_mhz``, ``lower_clock`` and ``low_power_idle``
          set clock ceilings and a low-power idle state.
        - gpu_cooling - ``gpufleet-cooling restore`` is the new name of ``gpufleet-cooling
          let-go``, which still works.
        - "gpu_cooling - the default target of a card with fans is 10 \xB0C below\
          \ its ceiling. To keep a lower one, set ``target_celsius``."
        - gpu_cooling - without persistence mode the governor keeps the driver open.
          Stop it before you unload the driver.
        - gpu_doctor - name causes from the kernel log, among them power cables, GSP
          firmware, the IOMMU and PCIe errors, and check containers' devices and hand-started
          servers. docs/troubleshooting.md lists the codes.
        - gpu_facts - ``gpu.cooling.installation`` tells the state of the governor's
          files and unit.
        - gpu_facts - name cards before a driver is installed, and add the facts on
          which the new findings rest.
        - llama_cpp - ``llama_cpp_source`` takes a ``tag``, ``llama_cpp_builds`` adds
          named builds, and ``llama_cpp_nccl`` fetches NCCL. New builds compile faster,
          and models are fetched meanwhile. Existing builds are kept.
        - llama_cpp - a host that borrows or lends a card builds llama.cpp with RPC.
        - llama_cpp - under a strategy other than ``linear``, each host plans its
          build alone, and only ``llama_cpp_one_binary`` is refused.
        - llama_gateway - ``/v1/models`` gives each model's ``kind`` and ``context_length``,
          and ``/v1/audio/transcriptions`` is routed. ``llama_gateway_default_model``
          and ``llama_gateway_cors_origins`` are new.
        - llama_gateway - a conversation returns to the replica that holds its prompt
          cache.
        - llama_gateway - each model has a queue of its own, limited by ``llama_gateway_max_queue``.
          Requests beyond it get 429. ``llama_gateway_max_connections`` follows from
          the slots and queues unless it is set.
        - llama_gateway - serves Prometheus metrics, writes a scrape configuration,
          and comes with a Grafana dashboard.
        - llama_server - ``cards`` takes ``auto``, and a model that cannot fit is
          refused before it is downloaded.
        - llama_server - ``options.parallel`` must be a number from 1 to 256, ``-1``
          or ``auto``, as the gateway has always required.
        - llama_server - a model can be given as ``org/repo:Q4_K_M``, as a pasted
          address on the hub, or as ``~/x.gguf``.
        - llama_server - an instance takes ``enabled`` and ``build``, and ``context``
          takes ``32k``.
        - llama_server - an instance with ``models`` loads them on demand, and frees
          its cards after ``unload_after``. The gateway lets its models take turns.
        - llama_server - an instance with ``remote_cards`` runs one model on the cards
          of several hosts, through a tunnel with mutual TLS. The lending hosts have
          the variables ``llama_server_worker_address``, ``llama_server_worker_port``
          and ``llama_server_worker_cache_gib``.
        - llama_server - check mode gives the reason for a restart that changes no
          file.
        - llama_tune - ``llama_tune_clients`` tunes the slots, and ``llama_tune_sweep``
          measures power limits and clocks.
        - nvidia_driver - install a missing nvidia-smi, and reinstall packages that
          have lost their files.
        - nvidia_driver - use Ubuntu's signed modules under Secure Boot, and know
          the ``-server`` packages.
        - status, the metrics and the doctor report energy, tokens for each joule,
          a high idle draw and unused prediction layers.
        - sudo - a become method that knows the prompt of sudo-rs, which the ``make``
          commands use.
      release_summary: Shelves of models, remote cards, the plan, and the commands
        of every day.
    fragments:
      - build-and-cooling.yml
      - every-day.yml
      - gateway.yml
      - manual.yml
      - plan.yml
      - power.yml
      - real-hosts.yml
      - remote-cards.yml
      - shelf.yml
      - status.yml
      - strategies.yml
    plugins:
      callback:
        - description: Show progress, and then what changed and why
          name: summary
          namespace: null
    release_date: '2026-12-30'
  0.3.0:
    changes:
      breaking_changes:
        - A plain ``make up`` now runs a gateway on loopback, for which it installs
          HAProxy, and takes other ports if 8000 or 8080 is in use. The new lookup
          ``free_port`` chooses the instance's. To do without the gateway, set ``llama_gateway_enabled``
          to ``false`` in ``inventories/local/host_vars/localhost.yml``.
        - A YAML file that has one of our variables twice, or a key under one, is
          refused. Delete the first, which was not in effect.
        - A cache of the type ``iq4_nl`` is refused on a card, where it reads prompts
          up to a hundred times slower. Use ``q4_0``.
        - '``make up``, ``plan`` and ``tune`` stop if ``HOST``, ``HOSTS`` or ``LIMIT``
          is set in the environment. Give ``HOST`` after the command, or unset it.
          A shell''s own ``HOST`` passes, unless the inventory has a host of that
          name.'
        - gpu_cooling - ``gpufleet-cooling let-go`` is gone. Use ``gpufleet-cooling
          restore``.
        - gpu_cooling - a name in ``gpu_cooling_cards`` or ``gpufleet_expected_links``
          picks a Ti or SUPER on a host that has no plain model, as ``cards`` does.
          To keep an entry from such a card, move it to the variables of the hosts
          that need it.
        - "gpu_cooling - the default target of a card with a fan is no lower than\
          \ the card's own, such as 84 \xB0C for an RTX 4090. To keep a lower one,\
          \ set ``target_celsius``."
        - gpu_cooling - the power limit of a card with a fan is adjusted only while
          an instance runs on it. To have its limit set at all times, give it ``power_limit_watts``
          or ``target_celsius``.
        - gpu_facts - a card that the driver calls ``Graphics Device`` gets its real
          name, such as ``CMP 170HX``. Use that name in the inventory.
        - llama_gateway - ``make up`` removes a gateway when ``llama_gateway_enabled``
          is false, and stops if you have deleted that variable. If a play of your
          own runs the gateway, leave the variable out of the inventory.
        - llama_gateway - a gateway without keys refuses web pages and public host
          names. List your own in ``llama_gateway_cors_origins``, or give it a key.
        - llama_gateway - a host that a run leaves out keeps its routes until it serves
          what the inventory says. Include it in the run to change them.
        - llama_gateway - different models are no longer pooled because their entries
          have the same name. To pool them on purpose, write that name as the ``alias``
          of one.
        - llama_gateway - instances that share a name must be of one kind. Give an
          embedding or a rerank instance another ``alias`` than a chat model's.
        - llama_server - ``make pause NAME=all`` also pauses the cards that a host
          lends. To keep those working, name the instances.
        - llama_server - a ``draft`` that names a repository stands for its drafter,
          such as an ``mtp-`` file, if it has one, and that is downloaded. To draft
          with its whole model, set ``spec-type`` to ``draft-simple``.
        - llama_server - a fanless card in a container or in WSL2 is served only once
          you have said how it is cooled, as on any other host. Give it ``airflow``
          in ``gpu_cooling_cards``.
        - llama_server - a flag that is given under two spellings with different values
          is refused. Keep one.
        - 'llama_server - a host''s instances are all removed only by ``llama_server_instances:
          {}``. Write that where you have deleted the variable or left it without
          a value.'
        - 'llama_server - a shelf keeps up to four models loaded where they fit, and
          each gets a smaller prompt cache. For one at a time, set ``max_loaded: 1``.'
        - 'llama_server - a worker runs in a network namespace. On a host that lends
          a card and cannot make one, set ``llama_server_worker_allow_local_users:
          true``. Instances with ``remote_cards`` restart once.'
        - llama_server - an instance without a key refuses web pages, and on loopback
          any host name but ``localhost``. List your own sites and your proxy's name
          in ``options.cors-origins``, or give it a key.
        - llama_server - options are passed in the order in which they are written,
          and an instance may restart once for that. If you rely on ``cpu-moe`` outranking
          ``override-tensor``, write it first.
        - llama_server - the run now adds options for speed, and an instance that
          gets some restarts once. That is one with prediction layers, with a ``draft``
          and no ``spec-type``, or with experts in the host's memory. To keep it as
          it was, set ``spec-type`` to ``none``, or ``ubatch-size`` to 512 and ``load-mode``
          to ``mmap``. ``cpu-moe`` set to false keeps a mixture whole that seems not
          to fit beside its neighbours.
        - 'llama_server - with ``parallel``, one request may use the whole ``context``,
          and requests that outgrow it together fail. To keep a fixed share for each
          slot, set the option ``kv-unified: false``.'
        - llama_tune - a ``llama_tune_budget`` below 60 needs its unit. Write ``30s``
          or ``30m``.
        - llama_tune and choose_split - ``k`` means 1024, as it does in ``context``.
          Write ``20000`` to keep a result that was measured for ``20k``.
      bugfixes:
        - A card's name is found also if it was pasted with no-break spaces.
        - A variable of your own that has a key ``model`` no longer stops a run.
        - Errors about packages begin with what ``apt-get update`` said, and a package
          that was broken before the run is named as such.
        - cuda_toolchain - install NVML's header too, without which the pinned llama.cpp
          does not compile. A toolkit that lacks it is completed or passed over when
          a build is next due.
        - "gpu_cooling - a card that holds its own target temperature, such as an\
          \ RTX 4090 at 84 \xB0C, is no longer drained or stopped. The next run corrects\
          \ the stored thresholds."
        - gpu_cooling - a power limit that someone else has lowered is never raised,
          and a sweep's limit ends with the governor.
        - kernel_cmdline - a parameter is added before a comment at the end of the
          line, and no longer inside it.
        - llama_cpp - in new builds, a shelf no longer unloads a model that a request
          has just been given to.
        - llama_cpp - in new builds, a shelf reports a stream whose model has crashed
          as an error, and not as a whole reply.
        - llama_gateway - a body of millions of tiny messages no longer takes a gigabyte
          of memory.
        - llama_gateway - a port that has been given to another model no longer answers
          for the earlier one, and a rollback takes the gateway with it.
        - llama_gateway - an instance with ``cors-origins`` stays in use.
        - llama_server - ``P100`` and ``V100`` pick cards whose name goes on with
          a hyphen.
        - llama_server - ``no-mmproj`` leaves the projector out, and the keys of a
          mapping keep their order.
        - llama_server - a download outlasts ten minutes without a network, and a
          stray status 416.
        - llama_server - a full disk, or a kill in the middle of a change, leaves
          the servers answering, and a rollback afterwards goes back one step.
        - llama_server - a hub name keeps its meaning for as long as its file is on
          the host. Prediction layers in a folder ``MTP`` are no longer taken for
          a model.
        - llama_server - a list under ``options.reverse-prompt`` gives several stop
          words, where it gave one with commas in it.
        - llama_server - a shelf ends a frozen model, starts without one whose file
          is missing, and fails ``resume`` if no model loads.
        - llama_server - an ordinary ``draft`` is used without a ``spec-type``, and
          ``draft-mtp`` fetches the repository's ``mtp-`` file. Estimates of memory
          count drafts, prediction layers and the cache of experts.
        - llama_server - serve from device files that are open only to a group, as
          in LXC, and stop before the build where only root can open them.
        - llama_server - the error of a shelf's model that cannot load keeps its cause.
        - llama_server - your own file in a download's place is no longer overwritten,
          and ``prune`` keeps files that are open or exported.
        - nvidia_driver - ``nvidia_driver_hold`` no longer holds the container toolkit.
        - nvidia_driver - pass over a driver that does not build on the host's kernels,
          as Debian's 550 on Proxmox 9, and name the kernel to pin if there is no
          other.
        - nvidia_driver and cmp90hx - ``libxnvctrl0``, which Chromium needs, is no
          longer taken for a part of the driver.
        - plan - follow ``--tags`` as the run does. It no longer stops at a mistake
          in a role that is left out, and it lists the toolkit for the tag ``cuda_toolchain``.
        - plan - list the removal of our apt source and pin, and an edit of gpu-unlock's
          power settings.
      major_changes:
        - '``make add MODEL=org/repo`` chooses a host, a quantisation and a context,
          puts the model on a shelf in the inventory, serves it, and prints its answer
          and speed. From an installed collection, it needs the Python package ``ruamel.yaml``.'
        - adopt - the new playbook, and ``make adopt``, turn the models of Ollama,
          LM Studio and the Hugging Face cache, and llama-servers that run by hand,
          into inventory entries. ``FROM=`` reads a start script, a command line,
          a router's preset file, a llama-swap configuration or a folder of models
          instead.
        - llama_gateway - a browser gets a page at the gateway's address. It shows
          each model's state, hosts, context and queue, has a box to try a model,
          and gives lines for clients. ``make up`` ends with its address.
      minor_changes:
        - A new build has attention kernels for the inventory's cache types. The run
          and gpu_doctor name a pair that a build lacks.
        - Every timeout takes a unit, as in ``10m``.
        - Messages name the ``make`` command to run, such as ``make up``, in place
          of its playbook. docs/ansible.md says which playbook each command is.
        - One run lists the mistakes of all instances and roles.
        - The manual is shorter and ordered by task, so most pages have new names.
          It now covers troubleshooting by symptom, coding agents, and plays of your
          own.
        - The plan and the summary say what differs, as in ``context 4096 -> 2048``.
        - The run, status and gpu_doctor warn of a gateway's certificate that ends,
          and a run that leaves a gateway out says so.
        - The short description of each private plugin says that it is private, so
          that the public ones stand out in ``ansible-doc``.
        - gpu_cooling - the governor lets go of ignored cards, and of paused cards
          with a fan, so that a virtual machine can take them.
        - gpu_cooling - warn of a ``power_limit_watts`` that the mode ``observe``
          does not set.
        - gpu_doctor - know the CMP 170HX, the lanes of CMP HX boards, external cards,
          driver 545 and guests without AVX.
        - gpu_facts - ``gpu.services`` tells which instances and gateway are set up.
        - llama_cpp - the quick start's source and the default commit count as the
          same, so going from one to the other compiles nothing.
        - llama_gateway - ``NAME:latest`` means ``NAME``, and a model answers to its
          entry's name beside its alias.
        - llama_gateway - ``llama_gateway_port`` takes ``auto``, which chooses a free
          port and keeps it. ``llama_gateway_result`` has the ``port``.
        - llama_gateway - ``llama_gateway_result`` is defined in check mode too, and
          is empty if the gateway would change.
        - llama_gateway - a body that names no model goes to ``llama_gateway_default_model``,
          which may be on a shelf.
        - llama_gateway - a copy of ``prometheus.yml`` follows the instances. Copy
          it once more for that.
        - llama_gateway - a new conversation goes to the fastest replica that has
          room. Tuned slots and a shelved model's context are read from the hosts.
        - llama_gateway - llama-server's other spellings of its routes are served,
          such as ``/completion`` and ``/models``, and so are speech and ``GET /props``.
        - llama_gateway - requests wait while a model's only replica restarts, moves
          or changes its key. A paused model says until when.
        - llama_server - a mixture of experts that does not fit is placed by itself,
          and prediction layers are used where they fit. ``plan``, ``status`` and
          ``fit`` say what is chosen and why.
        - llama_server - a model is not downloaded if the host has a file with its
          checksum in one of those stores, or in a usual folder of models. The file
          is linked, and pruning removes only the link.
        - llama_server - a name without a quantisation takes Q4_K_M, UD-Q4_K_M or
          Q8_0, and a whole file is preferred to the same model in parts.
        - llama_server - a shelf adds, changes and removes a model without restarting
          the others. Each shelf restarts once for this.
        - llama_server - a shelved model takes ``enabled``, ``unload_after`` and ``load_at_start``,
          and ``status``, ``models`` and ``logs`` know it by name.
        - llama_server - an answer that is one token over and over gives a warning,
          and an upgrade that causes one is undone.
        - llama_server - the prompt caches together stay within the host's memory.
          On a host with less than about 40 GB, instances may restart once for that.
        - llama_server - with ``keep_conversations``, a conversation outlives a swap,
          an unload and an upgrade.
        - llama_tune - also tunes the experts' placement, speculation and sampling
          on the card, on natural text and through llama-server. ``llama_tune_ngrams``
          is new, and ``llama-bench`` is no longer needed.
        - nvidia_driver - install the library that ``low_power_idle`` needs.
        - status and gpu_doctor - say why a server has died, also when the kernel
          killed it.
      release_summary: "``make add`` serves a new model with one command, ``make adopt``\
        \ takes over the models and command lines that\nyou already have, and the\
        \ gateway has a page on which to see and try them. A mixture of experts that\
        \ is too\nlarge for its cards is placed by itself, and conversations can outlive\
        \ a swap. The defaults are safer, more of\nthe cards and hosts of home labs\
        \ are supported, and the manual is ordered by task.\n\nTo upgrade from an\
        \ earlier release:\n\n1. Get the new release, and run ``make plan``. It changes\
        \ nothing, names whatever your inventory now has to\n   say differently, and\
        \ lists the instances that will restart.\n2. Read the breaking changes below,\
        \ each of which gives its remedy. Those that touch most labs are that\n  \
        \ requests now share an instance's ``context``, that a shelf keeps up to four\
        \ models loaded, and that a\n   gateway or an instance without a key refuses\
        \ other sites' web pages.\n3. Run ``make up`` on all hosts together. Builds,\
        \ models and tuning results are kept. Shelves and instances\n   with ``remote_cards``\
        \ restart once, and others may.\n4. If you use Prometheus, copy the gateway's\
        \ ``prometheus.yml`` once more."
    fragments:
      - add.yml
      - adopt.yml
      - home-labs.yml
      - manual.yml
      - modules.yml
      - one-pass.yml
      - page.yml
      - routes.yml
      - safe-defaults.yml
    modules:
      - description: Read a GGUF model's header
        name: gguf_info
        namespace: ''
      - description: Download or remove a GGUF model
        name: llama_model
        namespace: ''
      - description: Report the state of a host's llama\-server instances
        name: llama_server_info
        namespace: ''
    plugins:
      lookup:
        - description: Choose a port for an instance on the controller itself
          name: free_port
          namespace: null
    release_date: '2027-01-01'
