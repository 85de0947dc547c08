---
minor_changes:
  - The callback ``gpufleet.lab.summary`` prints progress, what changed and why, and the endpoints. The ``make``
    commands use it, and ``ARGS=-v`` gives Ansible's usual output.
  - New playbooks and ``make`` commands are ``init``, ``pause``, ``resume``, ``logs``, ``rollback``, ``models`` and
    ``prune``. The tags of ``site`` and ``plan`` are the roles' names.
  - Bare ``make`` prints help, and a word that a command does not know stops it. Once ``make init`` has written
    ``inventories/default``, the commands act on that inventory.
  - llama_cpp - ``llama_cpp_source`` takes a ``tag``, ``llama_cpp_builds`` adds named builds, and ``llama_cpp_nccl``
    fetches NCCL. New builds compile faster, and models are fetched meanwhile. Existing builds are kept.
  - llama_server - an instance takes ``enabled`` and ``build``, and ``context`` takes ``32k``.
bugfixes:
  - Values that YAML reads as other numbers, such as ``3.10``, ``3:2`` and ``0xff``, are taken as they were typed.
  - llama_server - a value that llama-server would read only in part, such as ``0,7``, is refused, and so is an
    ``/etc/llama.cpp/config.ini`` that would apply to the instances.
  - An instance that is not indented under ``llama_server_instances``, a key given as a variable such as
    ``llama_server_port``, and ``null`` or a list that an INI file leaves as text are errors.
  - Card names match without their spaces and may be separated by commas. An index in ``gpufleet_ignored_cards`` is an
    error, and an entry that fits no card gives a warning.
  - llama_server, llama_gateway - the endpoint and the ``curl`` line of a remote host work from the controller.
  - llama_server - a damaged ``process.json`` leads to a restart, and no longer to an error about another program.
