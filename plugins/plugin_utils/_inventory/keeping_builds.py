"""Which of a host's builds have to be able to keep conversations."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from ansible.errors import AnsibleError
from jinja2 import UndefinedError

from ...module_utils._core.errors import FleetError
from ...module_utils._instances.entries import conversation_bytes
from .other_hosts import instances_of


def builds_that_keep(own_instances: object) -> list[str]:
    """Return their names, of which the main build's is empty. A disabled instance counts, to spare a compile."""
    builds = []
    for name in (instances := instances_of({"llama_server_instances": own_instances})):
        # A mistake is for the llama_server role to report.
        with contextlib.suppress(AnsibleError, UndefinedError, FleetError):
            if isinstance(instance := instances[name], Mapping):
                given = {key: instance[key] for key in ("keep_conversations", "build") if key in instance}
                builds += [str(given.get("build") or "").strip()] if conversation_bytes(given, "") else []
    return builds
