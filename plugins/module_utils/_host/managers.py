"""The package manager of a host."""

from __future__ import annotations

from .._model.facts import Host
from .apt import Apt
from .distributions import distribution_of, repository_path
from .dnf import Dnf
from .packages import DriverManager, Manager
from .pacman import Pacman


def driver_manager_of(host: Host) -> DriverManager | None:
    managers: dict[str, DriverManager] = {"apt": Apt(repository_path(host)), "dnf": Dnf()}
    return managers.get(distribution_of(host).manager)


def manager_of(host: Host) -> Manager | None:
    return Pacman() if distribution_of(host).manager == "pacman" else driver_manager_of(host)
