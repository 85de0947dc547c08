#!/usr/bin/python
# Copyright (c) The gpufleet.lab maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _unlock_proof
short_description: Prove that the next boot has gpu-unlock's module and firmware, and repair that if it can
author: The gpufleet.lab maintainers
description: Private to this collection's roles. It may change in any release.
"""

from pathlib import Path
from typing import Any

from ..module_utils._core.jobs import POLL_ARGUMENTS, Job, Report
from ..module_utils._core.module import run_module
from ..module_utils._driver.survey import read_kernels
from ..module_utils._gpu.facts import Gatherer
from ..module_utils._unlock import initramfs

ARGUMENTS = {**POLL_ARGUMENTS}


def _prove(report: Report) -> None:
    # Read anew: headers can bring a newer kernel along.
    initramfs.prove(read_kernels(Path("/"), Gatherer().gather()["driver"]), report)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if check_mode:
        return {"changed": True, "finished": True}
    job = Job(Path("/run/gpufleet-driver"), "gpu-unlock")
    return {**job.advance(_prove, params["poll_seconds"], params["joined"]), "changed": True}


def main() -> None:
    run_module(ARGUMENTS, act)


if __name__ == "__main__":
    main()
