"""Read any host's instances within a template, where only the keys that are asked for are worked out."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import UndefinedError


def instances_of(variables: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a host's instances, or none if they need facts or have a mistake that their own host will report."""
    with contextlib.suppress(AnsibleError, UndefinedError):
        # `get` would give Jinja's undefined for a missing name.
        is_absent = "llama_server_state" in variables and variables["llama_server_state"] == "absent"
        if not is_absent and "llama_server_instances" in variables:
            return found if isinstance(found := variables["llama_server_instances"], Mapping) else {}
    return {}
