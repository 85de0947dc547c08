"""The cache types of all hosts, since a build may be copied to another host, or lend it a card."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import UndefinedError

from ...module_utils._core.errors import FleetError
from ...module_utils._instances.endpoints import shelf_entries
from ...module_utils._llama.cache_types import kernel_for
from ...module_utils._llama.flags import read_options
from .other_hosts import instances_of
from .typed import as_typed


def cache_pairs(hostvars: Mapping[str, Any], own_instances: object = None) -> list[str]:
    """Return the pairs. The host's own instances are given too, since hostvars lack the variables of a play."""
    pairs = set[str | None]()
    for variables in (*(hostvars[host] for host in hostvars), {"llama_server_instances": own_instances}):
        for name in (instances := instances_of(variables)):
            # A mistake is for its own host to report.
            with contextlib.suppress(AnsibleError, UndefinedError, FleetError):
                if isinstance(instance := instances[name], Mapping):
                    given = {key: as_typed(instance[key]) for key in ("options", "models") if key in instance}
                    entries = shelf_entries(name, given, also_disabled=True).values() or [given]
                    pairs |= {kernel_for(read_options(entry.get("options"), "", ())) for entry in entries}
    return sorted(filter(None, pairs))
