"""The package managers' files that the nvidia_driver role keeps in step with the host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .._core import paths
from .._core.files import read_text
from .._core.process import run
from . import components, pins, signed
from .needs import read_needs
from .step_types import DriverStep
from .steps import Steps

_DNF = Path("/etc/dnf/dnf.conf")


def for_step(root: Path, steps: Steps, step: DriverStep) -> list[dict[str, str]]:
    """The files that have to change, with their content. An empty one is to be removed."""
    manager, files = steps.manager and steps.manager.name, {}
    # Once it is there, the list follows the owner's own, also to the distribution's next release.
    listed = paths.under(root, paths.APT_DRIVER_COMPONENTS)
    wants_components = step["step"] == "components" or (step["step"] == "ready" and listed.exists())
    if manager == "apt" and wants_components:
        # apt lists nothing while our file names another key than the owner's, which is when it most needs rewriting.
        official = components.official_suites() or components.suites_in(read_text(listed) or "")
        files[paths.APT_DRIVER_COMPONENTS] = components.missing_components(
            root, steps.distribution.driver_components, official
        )
    if manager and step["step"] == "ready" and step["plan"]["action"] != "none":
        last_branch, hold = read_needs(steps.cards).last_branch, steps.settings["hold"]
        if manager == "apt":
            files[paths.APT_DRIVER_CEILING] = pins.apt_ceiling(last_branch) if last_branch else ""
            files[paths.APT_DRIVER_HOLD] = pins.apt_hold(signed.in_use(steps.installed)) if hold else ""
        else:
            # NVIDIA's packages have no branch in their names, and would follow the newest.
            installed = step["plan"]["branch"] if steps.survey.record else None
            files[_DNF] = _dnf_config(root, min(filter(None, (last_branch, installed)), default=None), hold)
    return _out_of_step(root, files)


def wants_daemon(root: Path, steps: Steps, step: DriverStep) -> bool:
    """A unit that the owner has masked stays so."""
    unit = "systemd/system/nvidia-persistenced.service"
    installed = any((root / folder / unit).is_file() for folder in ("lib", "usr/lib"))
    can_run = installed and steps.gpu["host"]["systemd"] and not (root / "etc" / unit).is_char_device()
    works = step["step"] == "ready" and step["plan"]["action"] != "none" and steps.driver["state"] == "ok"
    return bool(steps.settings["persistence"] and can_run and works) and not _daemon_runs()


def _daemon_runs() -> bool:
    shown = run(["systemctl", "show", "--property=ActiveState,UnitFileState", "nvidia-persistenced.service"], 60)
    states = set(shown.output.split())
    return "ActiveState=active" in states and not states.isdisjoint({"UnitFileState=enabled", "UnitFileState=static"})


def for_removal(root: Path) -> list[dict[str, str]]:
    """A driver that the role installed keeps its sources and pins for as long as it stays: they keep it working."""
    if paths.under(root, paths.DRIVER_RECORD).exists():
        return _out_of_step(root, {paths.APT_DRIVER_HOLD: ""})
    dnf = {_DNF: _dnf_config(root, None, hold=False)} if paths.under(root, _DNF).exists() else {}
    ours = (paths.APT_DRIVER_COMPONENTS, paths.DNF_DRIVER_SOURCE, paths.APT_DRIVER_CEILING, paths.APT_DRIVER_HOLD)
    return _out_of_step(root, {**dict.fromkeys(ours, ""), **dnf})


def _dnf_config(root: Path, last_branch: int | None, hold: bool) -> str:
    return pins.dnf_config(f"{read_text(paths.under(root, _DNF)) or '[main]'}\n", last_branch, hold)


def _out_of_step(root: Path, files: Mapping[Path, str]) -> list[dict[str, str]]:
    return [
        {"path": str(paths.under(root, name)), "content": content}
        for name, content in files.items()
        if (read_text(paths.under(root, name)) or "") != content.strip()
    ]
