---
minor_changes:
  - The playbook ``status`` (``make status``) shows the cards, the instances, the governor, the gateway with its
    replicas, and what waits. ``gpufleet_status_file`` also writes that as JSON.
  - The doctor reports an instance, a gateway or a replica that is down as an error, and its page and JSON show the
    services. The filter ``diagnose`` takes them as the optional argument ``services``.
bugfixes:
  - The role ``gpu_doctor`` writes one report on all hosts also under ``serial`` and under the ``free`` strategy.
