"""Instances in a folder of the test's own, run by the checkout's launcher without systemd."""

import sys
from dataclasses import dataclass, replace

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.services import Services
from tests.rig.rpc import install_launcher


@dataclass(frozen=True)
class OwnServices(Services):
    def _folders(self, name):
        return dict.fromkeys(("RUNTIME_DIRECTORY", "CACHE_DIRECTORY"), self.layout.run_dir / name)

    def of(self, name):
        launcher = self.layout.run_dir.with_name("launcher.py")
        argv = [self.python, "-IS", launcher, "serve", self.layout.config_file(name)]
        return replace(super().of(name), argv=argv, log_file=self.layout.run_dir / f"{name}.log")


def own_services(folder, user="root"):
    layout = Layout(folder / "etc", folder / "run", user)
    for own in (layout.config_dir, layout.run_dir):
        own.mkdir()
    install_launcher(folder)
    return OwnServices(layout, False, sys.executable)
