#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cmp90hx_run
short_description: Private. Run cmp90hx_pwner in a detached job
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling]
options:
  folder: {type: path, required: true, description: The checkout of cmp90hx_pwner.}
  cards: {type: list, elements: str, description: The cards' PCI addresses.}
"""

EXAMPLES = r"""
[]
"""

from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils._core.jobs import POLL_ARGUMENTS, Job
from ..module_utils._core.module import run_module
from ..module_utils._core.paths import PACKAGE_JOBS
from ..module_utils._host.apt import Apt
from ..module_utils._host.system import proxy_variables
from ..module_utils._unlock.pwner_run import Pwner

ARGUMENTS = {
    "folder": {"type": "path", "required": True},
    "cards": {"type": "list", "elements": "str"},  # left out, it uninstalls
    **POLL_ARGUMENTS,
}


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if check_mode:
        return {"changed": True, "finished": True}
    pwner = Pwner(Path(params["folder"]), proxy_variables(), Apt())
    work = partial(pwner.install, params["cards"]) if params["cards"] else pwner.uninstall
    job = Job(PACKAGE_JOBS, "cmp90hx install" if params["cards"] else "cmp90hx uninstall")
    return {**job.advance(work, params["poll_seconds"], params["joined"]), "changed": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
