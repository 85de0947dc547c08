#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _unlock_proof
short_description: Private. Prove that the next boot has gpu-unlock's module and firmware, and repair that if it can
extends_documentation_fragment: [gpufleet.lab._common.private, gpufleet.lab._common.polling]
options:
  rebuild: {type: bool, default: false, description: Make the initramfs anew first.}
"""

EXAMPLES = r"""
[]
"""

from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils._core.jobs import POLL_ARGUMENTS, Job, Report
from ..module_utils._core.module import run_module
from ..module_utils._core.paths import PACKAGE_JOBS
from ..module_utils._driver.modules import rebuild_initramfs
from ..module_utils._driver.survey import read_kernels
from ..module_utils._facts.gather import Gatherer
from ..module_utils._unlock import initramfs

ARGUMENTS = {"rebuild": {"type": "bool", "default": False}, **POLL_ARGUMENTS}


def _prove(rebuild: bool, report: Report) -> None:
    if rebuild:
        rebuild_initramfs()
    # Read anew: headers can bring a newer kernel along.
    initramfs.prove(read_kernels(Path("/"), Gatherer().gather()["driver"]), report)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if check_mode:
        return {"changed": True, "finished": True}
    job = Job(PACKAGE_JOBS, "gpu-unlock")
    return {
        **job.advance(partial(_prove, params["rebuild"]), params["poll_seconds"], params["joined"]),
        "changed": True,
    }


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
