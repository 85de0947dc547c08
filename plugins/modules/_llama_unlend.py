#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _llama_unlend
short_description: Private. List this host's workers, and remove some
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.services]
options:
  remove: {type: dict, default: {}, description: The workers to remove with the reason for each.}
"""

EXAMPLES = r"""
[]
"""

import contextlib
from typing import Any

from ..module_utils._core.locks import locked
from ..module_utils._core.module import run_module
from ..module_utils._deployed import services
from ..module_utils._deployed.layout import WORKERS
from ..module_utils._model.change import as_dicts
from ..module_utils._remote.lending import Lending
from ..module_utils._remote.workers import in_use, read_worker

ARGUMENTS = {**services.ARGUMENTS, "remove": {"type": "dict", "default": {}}}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    lending = Lending.from_arguments(params, check_mode)
    with locked(WORKERS.lock, 1800) if params["remove"] and not check_mode else contextlib.nullcontext():
        for name, reason in params["remove"].items():
            lending.remove(name, reason)
    return {
        "changed": bool(lending.changes),
        "changes": as_dicts(lending.changes),
        "workers": {name: (one := read_worker(name)) and [one.head, one.instance] for name in WORKERS.names()},
        "in_use": in_use(WORKERS.names()),
        "warnings": lending.warnings,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
