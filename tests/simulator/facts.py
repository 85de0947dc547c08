"""Gather facts from a simulated host, with its software in place of this machine's."""

import os
from unittest import mock

from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from tests import simulator


def gather(scenario, root, **options):
    """The facts and the warnings."""
    program = simulator.install(scenario, root)
    gatherer = Gatherer(root, str(program), **{"kernel_log": str(root / "var/log/kern.log"), **options})
    with (
        mock.patch.dict(os.environ, PATH=f"{root}/usr/sbin:/usr/bin:/bin"),
        mock.patch.object(Gatherer, "_software", return_value=scenario["software"]),
    ):
        return gatherer.gather(), gatherer.warnings
