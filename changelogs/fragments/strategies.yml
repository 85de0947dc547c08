---
minor_changes:
  - The roles work under strategies other than ``linear``. Only a step that would be unsafe there is refused.
  - A host that does not come back well from a reboot also stops the restarts of servers on the other hosts.
  - llama_server - check mode gives the reason for a restart that changes no file.
  - llama_server - ``options.parallel`` must be a number from 1 to 256, ``-1`` or ``auto``, as the gateway has always required.
