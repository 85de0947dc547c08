"""Find a variable that is one typo away from a role's own. Ansible would pass over it without a word."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._core.errors import FleetError

ROLES = Path(__file__).parents[3] / "roles"
# A command that lacks one of these says so, and a name such as gpufleet_git may well be the user's own.
_ARGUMENTS_WITH_NO_DEFAULT = {"gpufleet_add", "gpufleet_fit", "gpufleet_logs"}
ENDINGS = ("", ".yml", ".yaml", ".json")


@functools.cache
def defaults() -> dict[str, object]:
    shared = yaml_load((ROLES / "gpufleet/meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    found = {name: option.get("default") for name, option in shared.items()}
    for file in ROLES.glob("*/defaults/main.yml"):
        found.update(yaml_load(file.read_text()))
    return found


def public_variables() -> set[str]:
    return set(defaults())


def one_slip_apart(first: str, second: str) -> bool:
    """Say whether two names differ by a letter added, dropped or replaced, or by two neighbours swapped."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    return second in (first[1:], first[1::-1] + first[2:]) or second[1:] in (first, first[1:])


def templates_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and re.search(r"\{[{%]", value):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from templates_in(item)


def unread(names: list[str], variables: Mapping[str, object]) -> list[str]:
    """Return those of these variables that no other refers to, as one would to a helper of the user's."""
    given = [value for name, value in variables.items() if name not in ("vars", "hostvars", "ansible_facts")]
    code = re.findall(r"(?s)\{[{%].*?[}%]\}", " ".join(templates_in(given))) if names else []
    # Text in quotes is no reference, unless it is the whole name, as in vars['chat'].
    text = re.sub(r"""(['"])(?!\w+\1).*?\1""", "", " ".join(code))
    return [name for name in names if not re.search(rf"\b{re.escape(name)}\b", text)]


def check_spelling(variables: Mapping[str, object]) -> None:
    known, meant = public_variables(), {}
    watched = sorted(known - _ARGUMENTS_WITH_NO_DEFAULT)
    for name in sorted(set(map(str, variables)) - known):
        # The roles' private variables, and users' helpers such as llama_server_instances_small, are no typos.
        if name.startswith(("_", *(f"{variable}_" for variable in known))):
            continue
        # By ratio alone, one slip in a short name would pass.
        close = [variable for variable in watched if one_slip_apart(name, variable)]
        if close := close or difflib.get_close_matches(name, watched, n=1, cutoff=0.94):
            meant[name] = close[0]
    if slips := unread(list(meant), variables):
        raise FleetError(
            "\n".join(
                f"The variable {name} is not one that gpufleet.lab reads. Did you mean {meant[name]}?" for name in slips
            )
        )


def check_file_names(variables: Mapping[str, Any]) -> None:
    """Stop at a file of variables that Ansible passes over for its letter case, its ending or a slip in its name."""
    owners = {"host_vars": [variables["inventory_hostname"]], "group_vars": ["all", *variables["group_names"]]}
    known = {*variables["groups"], *variables["groups"]["all"]}
    for kind, names in owners.items() if variables.get("inventory_dir") else ():
        files = sorted(Path(variables["inventory_dir"], kind).glob("*"))
        taken = [f"{name}{ending}" for name in known for ending in ENDINGS]
        for name in (name for name in names if not any(file.name == name + end for file in files for end in ENDINGS)):
            for file in (file for file in files if file.name not in taken and _is_meant_for(name, file.name)):
                raise FleetError(
                    f"Ansible does not read {file}, since no host or group has that name. Call it {name}.yml."
                )


def _is_meant_for(name: str, file: str) -> bool:
    """Say whether a file's name is a slip for this one. One like gpu2 or box-b may be a commented-out host's."""
    stem, name = re.sub(r"(\.(ya?ml|json))?(\.txt)?$", "", file.lower(), count=1), name.lower()
    is_sibling = re.sub("[0-9]", "", stem) == re.sub("[0-9]", "", name) or name[:-1] in (stem[:-1], stem[:-2], stem)
    return stem == name or (len(name) > 3 and one_slip_apart(stem, name) and not is_sibling)


def check_tags(tags: Collection[str]) -> None:
    """Stop at a misspelt tag, with which a run would do nothing and succeed. Other playbooks may have their own."""
    known = [folder.parent.name for folder in ROLES.glob("*/defaults")]
    for tag in sorted(set(tags) - set(known)):
        close = [name for name in known if re.sub("[-.]", "_", tag) in (name, *name.split("_")[1:])]
        if close := close or difflib.get_close_matches(tag, known, n=1, cutoff=0.8):
            raise FleetError(f"No task has the tag {tag}. Did you mean {close[0]}? The tags are the roles' names.")
