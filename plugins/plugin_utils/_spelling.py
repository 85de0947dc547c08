"""Find a variable that is one typo away from a role's own.

Ansible ignores unknown variables, and a misspelt llama_server_instances would remove every instance.
"""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Collection
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._core.errors import FleetError

_ROLES = Path(__file__).parents[2] / "roles"


@functools.cache
def defaults() -> dict[str, object]:
    shared = yaml_load((_ROLES / "gpufleet/meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    found = {name: option.get("default") for name, option in shared.items()}
    for file in _ROLES.glob("*/defaults/main.yml"):
        found.update(yaml_load(file.read_text()))
    return found


def public_variables() -> set[str]:
    return set(defaults())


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


def check_tags(tags: Collection[str]) -> None:
    """With a tag that no task has, a run does nothing and succeeds. A playbook that imports ours may have others."""
    known = [folder.parent.name for folder in _ROLES.glob("*/defaults")]
    for tag in sorted(set(tags) - set(known)):
        close = [name for name in known if re.sub("[-.]", "_", tag) in (name, *name.split("_")[1:])]
        if close := close or difflib.get_close_matches(tag, known, n=1, cutoff=0.8):
            raise FleetError(f"No task has the tag {tag}. Did you mean {close[0]}? The tags are the roles' names.")
