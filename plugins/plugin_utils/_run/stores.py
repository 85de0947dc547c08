"""All that the tasks and the hosts of one run leave for each other.

Ansible's workers share no memory, and a throttled task cannot see its own results on other hosts. So each store is a
file in the run's own temporary folder on the controller, which Ansible removes at the end.
"""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from ansible import constants

from ...module_utils._core.locks import locked

if TYPE_CHECKING:
    from ...module_utils._build.member import Member
    from ...module_utils._model.facts import Card
    from ...module_utils._model.outcome import HostRun
    from ...module_utils._model.remote import Lender
    from ...module_utils._models.identity import Identity
    from ...module_utils._models.spec import Meaning
    from ...module_utils._status.overview import Overview
    from ...module_utils._status.status_types import HostStatus
    from .._adding.addition import HostRoom, NewEntry
    from .._inventory.new_inventory import NewHost
    from .._reports.adoption import HostAdoption
    from .._reports.doctor import Visit
    from .._subjects.loans import Borrower
    from .collected import Entry
    from .plans import Draft

T = TypeVar("T")


def run_file(name: str) -> Path:
    return Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"gpufleet-{name}")


@dataclass(frozen=True)
class Shared(Generic[T]):
    """A store with one value for each host."""

    name: str

    @contextlib.contextmanager
    def edit(self) -> Iterator[dict[str, T]]:
        """Yield the values to change. No other worker reads or writes them meanwhile."""
        path = run_file(self.name)
        with locked(path.with_suffix(".lock"), 60):
            values: dict[str, T] = pickle.loads(path.read_bytes()) if path.exists() else {}
            yield values
            path.write_bytes(pickle.dumps(values))

    def read(self) -> dict[str, T]:
        with self.edit() as values:
            return values

    def publish(self, host: str, value: T) -> None:
        with self.edit() as values:
            values[host] = value


# The run as a whole.
RUN_NAME: Shared[str] = Shared("name")
RUNS: Shared[HostRun] = Shared("outcomes")
DEFERRED_ERRORS: Shared[list[str]] = Shared("errors")  # in the variables, and still to be reported
DRAFTS: Shared[Draft] = Shared("plans")  # a host has one only while plan.yml runs

# Builds.
MEMBERS: Shared[Member] = Shared("build-members")
COMPILED: Shared[str | None] = Shared("compiled-builds")

# Servers and gateways.
MEANINGS: Shared[Mapping[str, Meaning]] = Shared("meanings")  # of the models' short names
BORROWERS: Shared[Borrower] = Shared("borrowers")
OFFERS: Shared[Mapping[tuple[str, str], Lender]] = Shared("offers")  # of a lender, by the head's host and the instance
HELD: Shared[Sequence[str]] = Shared("held")  # the instances that the run has left as they are
IDENTITIES: Shared[Mapping[str, Identity]] = Shared("identities")  # of a host's models, by their labels
# The instances that a host has gone back to, in the inventory's words.
ROLLED_BACK: Shared[Mapping[str, Mapping[str, object]]] = Shared("rolled-back")
CURRENT_GATEWAYS: Shared[bool] = Shared("gateways")  # those that the run has brought up to date

# The other commands.
ROOMS: Shared[HostRoom | str] = Shared("rooms")  # for a model that is to be added, or why a host has none
ADDITION: Shared[NewEntry] = Shared("addition")
ADOPTIONS: Shared[HostAdoption] = Shared("adoptions")
NEW_HOSTS: Shared[NewHost] = Shared("new-hosts")
OVERVIEWS: Shared[tuple[Overview, list[Card]]] = Shared("overviews")
STATUS_ENTRIES: Shared[Entry[HostStatus]] = Shared("status")
VISIT_ENTRIES: Shared[Entry[Visit]] = Shared("doctor")
