---
minor_changes:
  - adopt - the new playbook, and ``make adopt``, turn the models of Ollama, LM Studio and the Hugging Face cache, and llama-servers
    that run by hand, into inventory entries. ``FROM=`` reads a start script, a command line, a router's preset file, a llama-swap
    configuration or a folder of models instead.
  - llama_server - a model is not downloaded if the host has a file with its checksum in one of those stores, or in a usual folder
    of models. The file is linked, and pruning removes only the link.
  - llama_cpp - the quick start's source and the default commit count as the same, so going from one to the other compiles nothing.
bugfixes:
  - llama_server - a list under ``options.reverse-prompt`` gives several stop words, where it gave one with commas in it.
