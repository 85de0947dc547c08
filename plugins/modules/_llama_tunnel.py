#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_tunnel
short_description: Private. Keep the keys of a host that borrows or lends cards
extends_documentation_fragment: gpufleet.lab._common.private
options:
  ends: {type: list, elements: str, required: true, choices: [head, worker], description: What runs on the host.}
  files: {type: dict, required: true, description: The checksums of the launcher and the units.}
"""

EXAMPLES = r"""
[]
"""

import shutil
from typing import Any

from ..module_utils._core import paths
from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._core.process import SYSTEM_PATH, has_account
from ..module_utils._core.wanted_files import outdated
from ..module_utils._deployed.last_change import read_last_change
from ..module_utils._deployed.layout import STANDARD, WORKERS
from ..module_utils._host.haproxy import find_haproxy, require_recent
from ..module_utils._model.change import Action, Change, as_dicts
from ..module_utils._remote.borrowing import variants_in_use
from ..module_utils._remote.certificates import Keys

ARGUMENTS = {
    "ends": {"type": "list", "elements": "str", "required": True, "choices": ["head", "worker"]},
    "files": {"type": "dict", "required": True},
}
_USERS = {"head": STANDARD.user, "worker": WORKERS.user}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    keys, users = Keys(paths.TUNNEL_KEYS), {end: _USERS[end] for end in params["ends"]}
    programs = [name for name in ("haproxy", "openssl", "python3") if not shutil.which(name, path=SYSTEM_PATH)]
    if haproxy := find_haproxy():
        require_recent(haproxy, "The tunnel for remote cards")
    accounts = [user for user in users.values() if not has_account(user)]
    files = outdated(params["files"])
    due = {
        end: why
        for end, user in users.items()
        if (why := "it has none" if user in accounts else keys.why_due(end, user))
    }
    changes = [Change(Action.CONFIGURE, "the programs for remote cards", "they are missing or outdated")] * bool(files)
    changes += [Change(Action.CONFIGURE, f"the tunnel's key for {end}s", why) for end, why in due.items()]
    # The role calls again, once it has added what the host lacks.
    if (programs or accounts) and not check_mode:
        changes = []
    authority = keys.authority()
    if changes and not check_mode:
        with locked(STANDARD.lock, 1800):
            for end in due:
                keys.renew(end, users[end])
    last, heads = read_last_change(STANDARD), STANDARD.read_all()
    is_known_to_others = WORKERS.names() or any(head.remote for head in heads.values())
    replaced = (
        "This host has a new signing key. A host that shares cards with it and is not in this run needs a run too."
    )
    return {
        "changed": bool(changes),
        "changes": as_dicts(changes),
        "outdated_files": files if changes else [],
        "warnings": [replaced] if is_known_to_others and keys.authority() != authority else [],
        "lacks": {"programs": programs, "users": accounts},
        "authority": keys.authority(),
        "variants_in_use": variants_in_use(heads, last.before if last else {}),
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
