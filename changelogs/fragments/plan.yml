---
minor_changes:
  - The playbook ``plan`` (``make plan``) says for each host what ``site`` would install, remove, download, compile,
    restart or reboot, and why. ``gpufleet_plan_file`` also writes that as JSON.
bugfixes:
  - site - ``llama_cpp_state=absent`` is refused while instances need the build. It was deleted under them.
  - nvidia_driver - no longer says that a driver is kept on a host where the cmp90hx role purges it.
