"""Find a variable that is one typo away from a role's own.

Ansible ignores unknown variables, and a misspelt llama_server_instances would remove every instance.
"""

from __future__ import annotations

import difflib
import functools
from collections.abc import Collection
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import suggestion

_SHARED = (
    "gpufleet_ignored_cards", "gpufleet_toolkit_paths", "gpufleet_conda_channel", "gpufleet_expected_links",
    "gpufleet_nvidia_url", "gpufleet_nvidia_key_fingerprint", "gpufleet_reboot", "gpufleet_reboot_timeout",
    "gpufleet_hosts", "gpufleet_plan_file", "gpufleet_status_file",
)  # fmt: skip


@functools.cache
def public_variables() -> set[str]:
    roles = Path(__file__).parents[2] / "roles"
    return {
        *_SHARED,
        *(name for file in roles.glob("*/defaults/main.yml") for name in yaml_load(file.read_text())),
    }


def one_slip_apart(first: str, second: str) -> bool:
    """A letter added, dropped or replaced, or two neighbours swapped."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    return second in (first[1:], first[1::-1] + first[2:]) or second[1:] in (first, first[1:])


def check_spelling(names: Collection[str], known: Collection[str]) -> None:
    for name in sorted(set(names) - set(known)):
        # The roles' private variables, and users' helpers such as llama_server_instances_small, are no typos.
        if name.startswith(("_", *(f"{variable}_" for variable in known))):
            continue
        # By ratio alone, one slip in a short name would pass.
        close = [variable for variable in sorted(known) if one_slip_apart(name, variable)]
        if close := close or difflib.get_close_matches(name, list(known), n=1, cutoff=0.94):
            raise FleetError(f"The variable {name} is not one that gpufleet.lab reads. Did you mean {close[0]}?")


def strangers(names: Collection[str], known: Collection[str]) -> list[str]:
    """A shortened name may be a user's own helper, so it is no error. But it may also leave the gateway without TLS."""
    ours = {*known, "llama_gateway_result", "llama_tune_result"}
    return [
        f"gpufleet.lab does not read the variable {name}.{suggestion(name, known)}"
        for name in sorted(set(names) - ours)
        if name.startswith(("llama_gateway_", "llama_tune_"))
    ]
