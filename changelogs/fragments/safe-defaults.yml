---
breaking_changes:
  - "llama_server - a host's instances are all removed only by ``llama_server_instances: {}``. Write that where you have
    deleted the variable or left it without a value."
  - "llama_gateway - ``site.yml`` removes a gateway when ``llama_gateway_enabled`` is false, and stops if you have
    deleted that variable. If a play of your own runs the gateway, leave the variable out of the inventory."
  - llama_server - an instance without a key refuses web pages, and on loopback any host name but ``localhost``. List
    your own sites and your proxy's name in ``options.cors-origins``, or give it a key.
  - llama_gateway - a gateway without keys refuses web pages and public host names. List your own in
    ``llama_gateway_cors_origins``, or give it a key.
  - "llama_server - a worker runs in a network namespace. On a lending host that cannot make one, set
    ``llama_server_worker_allow_local_users: true``. Workers and their heads restart once."
  - "llama_server - with ``parallel``, one request may use the whole ``context``, and requests that outgrow it together
    fail. To keep a fixed share for each slot, set the option ``kv-unified: false``."
  - llama_server - options are passed in the order in which they are written, and an instance may restart once for that.
    If you rely on ``cpu-moe`` outranking ``override-tensor``, write it first.
  - llama_server - a flag that is given under two spellings with different values is refused. Keep one.
  - llama_server - ``make pause NAME=all`` also pauses the cards that a host lends. To keep those working, name the
    instances.
  - llama_tune and choose_split - ``k`` means 1024, as it does in ``context``. Write ``20000`` to keep a result that was
    measured for ``20k``.
  - llama_tune - a ``llama_tune_budget`` below 60 needs its unit. Write ``30s`` or ``30m``.
  - gpu_cooling - ``gpufleet-cooling let-go`` is gone. Use ``gpufleet-cooling restore``.
  - "``make up``, ``plan`` and ``tune`` stop if ``HOST``, ``HOSTS`` or ``LIMIT`` is set in the environment. Give ``HOST``
    after the command, or unset it. A shell's own ``HOST`` passes, unless the inventory has a host of that name."
  - The ``make`` commands refuse a YAML mapping that has the same key twice. Delete the first, which was not in effect.
minor_changes:
  - One run lists the mistakes of all instances and roles.
  - Every timeout takes a unit, as in ``10m``.
  - llama_server - a name without a quantisation takes Q4_K_M, UD-Q4_K_M or Q8_0, and a whole file is preferred to the
    same model in parts.
  - The run, status and gpu_doctor warn of a gateway's certificate that ends, and a run that leaves a gateway out says so.
  - gpu_facts - ``gpu.services`` tells which instances and gateway are set up.
  - gpu_cooling - warn of a ``power_limit_watts`` that the mode ``observe`` does not set.
bugfixes:
  - llama_server - a full disk, or a kill in the middle of a change, leaves the servers answering, and a rollback
    afterwards goes back one step.
  - llama_server - your own file in a download's place is no longer overwritten, and ``prune`` keeps files that are open
    or exported.
  - llama_server - a download outlasts ten minutes without a network, and a stray status 416.
  - llama_server - a hub name keeps its meaning for as long as its file is on the host. Prediction layers in a folder
    ``MTP`` are no longer taken for a model.
  - llama_server - ``no-mmproj`` leaves the projector out, and the keys of a mapping keep their order.
  - llama_gateway - an instance with ``cors-origins`` stays in use.
  - kernel_cmdline - a parameter is added before a comment at the end of the line, and no longer inside it.
  - Variables of your own, such as one with a key ``model``, and those of a Makefile that calls ours, no longer stop a run.
