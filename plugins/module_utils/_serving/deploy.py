"""Apply the changes to a host's instances as one: all of it works, or the old state comes back."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from .._core.errors import FleetError
from .._core.files import explain
from .._core.process import if_killed, outlive_the_run
from .._deployed.answers import read_proven, store_proven
from .._deployed.drain import drained
from .._deployed.last_change import LastChange
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._model.change import Action
from .._model.server import START_SECONDS, Device, label_of
from .._remote.borrowing import WorkerRests
from .assess import Assessment
from .journal import Journal, recover_after_a_kill
from .proof import FailedModels, Proof, explain_failure, learn_answers, prove_instance
from .rollout import ChangingServer, units
from .shelf_proof import ShelfTests, plan_tests, prove_shelved, shelf_faults, unproven

_RELOAD_SECONDS = 120


def _settings(deployed: Deployed) -> object:
    router = deployed.router and replace(deployed.router, stamp="")
    return deployed.launch, router, deployed.remote, deployed.conversation_bytes


def change_to_note(applied: Assessment, run: str) -> LastChange | None:
    """Return None for a mere restart or a new key, which leave the earlier change as the one to go back from."""
    before = {}
    for name in applied.changes:
        old, new = applied.found[name].deployed if name in applied.found else None, applied.wanted.get(name)
        if (old and _settings(old)) != (new and _settings(new)):
            before[name] = old
    return LastChange(run, before) if before and applied.found else None


@dataclass(frozen=True)
class Deployment:
    host: str
    services: Services
    assessment: Assessment
    timeouts: Mapping[str, int]
    drain_timeout: int
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # of shelved models that never worked, and so undo nothing
    failed: list[str] = field(default_factory=list)  # the labels of all models that failed their test

    def apply(self, last_change: LastChange | None = None) -> dict[str, Proof]:
        """Return the proofs of the instances that were started. `last_change` is stored if all of them pass."""
        found, wanted, changes = self.assessment.found, self.assessment.wanted, self.assessment.changes
        if not changes:
            return {}
        outlive_the_run()
        started = [name for name in changes if name in found and (found[name].process or found[name].waiting)]
        with if_killed(functools.partial(recover_after_a_kill, self.services, self.drain_timeout)):
            self._journal.begin({name: self._before(name) for name in changes}, wanted, started, last_change)
            proofs = self._switch_all()
            for name in changes.keys() - wanted.keys():
                self.services.remove(name)
            self._journal.commit()
        return proofs

    @property
    def _journal(self) -> Journal:
        return Journal(self.services.layout)

    def _switch_all(self) -> dict[str, Proof]:
        wanted = self.assessment.wanted
        members = [self._member(name) for name in self.assessment.changes]
        were_running = [member.name for member in members if member.running]
        proofs, done = {}, []
        for unit in ([member.name for member in unit] for unit in units(members)):
            with self._drained(unit):
                try:
                    proofs.update(self._switch(unit))
                    done.append(unit)
                    continue
                except (FleetError, OSError) as error:
                    lines = [
                        explain(error) if isinstance(error, OSError) else str(error),
                        *self._roll_back(unit, were_running),
                    ]
            for earlier in done:
                # What was only down has nothing to go back to, and may be the replica that now serves.
                if any(self._before(name) != wanted.get(name) for name in earlier):
                    revived = [name for name in earlier if self._before(name) and name in wanted]
                    with self._drained(earlier):
                        lines += self._roll_back(earlier, [*were_running, *revived])
            self._journal.discard()
            raise FailedModels("\n".join(lines), self.failed)
        return proofs

    def _before(self, name: str) -> Deployed | None:
        found = self.assessment.found.get(name)
        return found.deployed if found else None

    def _timeout(self, name: str) -> int:
        return self.timeouts.get(name, START_SECONDS)

    def _differs(self, name: str) -> bool:
        """Say whether the instance has other settings to go back to."""
        return self._before(name) not in (None, self.assessment.wanted.get(name))

    def _learn_answers(self, name: str) -> None:
        found, goal = self.assessment.found.get(name), self.assessment.wanted.get(name)
        if found and found.deployed and found.process and not found.hung and goal:
            changing = [key for key, one in goal.members.items() if one != found.deployed.members.get(key)]
            learn_answers(self.services.layout, name, found.deployed, changing, self._timeout(name))

    def _member(self, name: str) -> ChangingServer:
        found, goal = self.assessment.found.get(name), self.assessment.wanted.get(name)
        launches = [deployed.launch for deployed in (self._before(name), goal) if deployed]
        process = found.process if found else None
        return ChangingServer(
            self.host,
            name,
            frozenset(Device(self.host, uuid) for launch in launches for uuid in launch.cards),
            frozenset(port for one in (*launches, process) if one for port in (one.port, one.status_port)),
            running=process is not None,
            removed=goal is None,
        )

    def _reloads(self, name: str) -> bool:
        return self.assessment.changes[name].action is Action.RELOAD

    def _leaving(self, name: str) -> list[str]:
        """Return the instance's name, or for a reload the labels of the models that it changes."""
        if not (self._reloads(name) and (before := self._before(name))):
            return [name]
        changed = before.models_that_differ(self.assessment.wanted[name])
        return [label_of(name, key) for key in changed if key in before.shelved]

    @contextlib.contextmanager
    def _drained(self, unit: Collection[str]) -> Iterator[None]:
        # Each may be asked before its stop, and then load and be asked twice, with a rollback.
        absence = sum(5 * self._timeout(name) for name in unit)
        leaving = [label for name in unit for label in self._leaving(name)]
        with drained(self.services.layout, leaving, self.drain_timeout, absence) as warnings:
            self.warnings.extend(warnings)
            yield

    def _switch(self, unit: Collection[str]) -> dict[str, Proof]:
        for name in unit:
            if self._reloads(name):
                self._journal.advance(name, is_removed=False)
                self._await_reload(name, self.assessment.wanted[name])
                continue
            self._learn_answers(name)
            self._journal.advance(name, is_removed=name not in self.assessment.wanted)
            self.services.stop(name)
        proofs = {}
        for name in unit:
            if goal := self.assessment.wanted.get(name):
                pid = self._await_reload(name, goal) if self._reloads(name) else self.services.start(name)
                if name in self.assessment.paused:
                    continue
                try:
                    proofs[name] = prove_instance(
                        self.services.layout, name, goal, pid, self._timeout(name), self._differs(name)
                    )
                except WorkerRests as rest:
                    self.warnings.append(f"{rest} Its new settings are untried.")
                    continue
                except FleetError as error:
                    self.failed.append(name)
                    raise explain_failure(name, error, self.services.of(name)) from None
                self._prove_shelved(name, goal, pid)
        return proofs

    def _await_reload(self, name: str, goal: Deployed) -> int:
        """Wait for a shelf's launcher to take up its new record, and return the router's process."""
        deadline = time.monotonic() + _RELOAD_SECONDS
        while (process := self.services.layout.running(name)) and time.monotonic() < deadline:
            if process.stamp == goal.stamp:
                return process.pid
            time.sleep(0.1)
        raise explain_failure(name, FleetError("the shelf did not take up its new models"), self.services.of(name))

    def _prove_shelved(self, name: str, goal: Deployed, pid: int) -> None:
        layout = self.services.layout
        before, tests = read_proven(layout, name), ShelfTests(unproven(layout, name, goal))
        if self._reloads(name):
            tests = plan_tests(layout, name, goal, self.assessment.cards)
        self.warnings.extend(
            f"'{name}.models.{key}' is served but untested, since it has no room beside the models that are in use. "
            "A later run tests it when it is loaded, or has room."
            for key in tests.put_off
        )
        faults = prove_shelved(self.services, name, goal, pid, self._timeout(name), tests, self._differs(name))
        self.failed.extend(label_of(name, key) for key in faults)
        # An instance that would be left with no working model goes back too.
        if faults.keys() & before.keys() or (faults and self._before(name) and len(faults) == len(goal.shelved)):
            store_proven(self.services.layout, name, before)
            raise FleetError("\n".join(faults.values()))
        self.faults.extend([shelf_faults(name, faults)] if faults else [])

    def _roll_back(self, unit: Collection[str], to_start: Collection[str]) -> list[str]:
        reloaded = [name for name in unit if self._reload_as_before(name)]
        lines = [f"'{name}' serves its previous models again." for name in reloaded]
        return lines + self._restart_as_before([name for name in unit if name not in reloaded], to_start)

    def _reload_as_before(self, name: str) -> bool:
        if not (self._reloads(name) and (before := self._before(name))):
            return False
        self._journal.put_back(name)
        try:
            self._await_reload(name, before)
        except FleetError:
            return False
        return True

    def _restart_as_before(self, unit: Collection[str], to_start: Collection[str]) -> list[str]:
        for name in unit:
            self.services.stop(name)
            if self._before(name):
                self._journal.put_back(name)
                if name in self.assessment.paused:
                    self.services.start(name)
            else:
                self.services.remove(name)
        return [self._start_as_before(name) for name in unit if name in to_start and name not in self.assessment.paused]

    def _start_as_before(self, name: str) -> str:
        if not (before := self._before(name)):
            return f"'{name}' is DOWN: the record of its previous settings was damaged."
        try:
            pid = self.services.start(name)
            prove_instance(self.services.layout, name, before, pid, self._timeout(name))
        except WorkerRests as rest:
            return str(rest)
        except FleetError as error:
            return f"'{name}' is DOWN: with its previous settings, too, {error}."
        return f"'{name}' answers again with its previous settings and build."
