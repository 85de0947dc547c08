"""The steps of the reboot queue, in which hosts take one turn each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..module_utils._core import paths
from ..module_utils._core.errors import FleetError
from ..module_utils._model.change import Action, Change, as_dicts, as_phrase
from ..module_utils._model.outcome import HostRun
from ..module_utils._plan.projection import after_reboot
from ..module_utils._reboot import queue
from ..module_utils._reboot.guard import describe_controller
from ..plugin_utils._run.actions import StepAction
from ..plugin_utils._run.outcomes import own_run, runs_of_play
from ..plugin_utils._run.plans import Planner


class ActionModule(StepAction):
    ARGUMENTS = {"allowed": {"type": "bool"}, "missing": {"type": "list"}}
    STEPS = {"join": ("allowed",), "begin": (), "end": ("missing",)}

    def step_join(self) -> Mapping[str, object]:
        """Put the host into the queue, if a reboot is due, allowed, safe and can help."""
        with own_run(self.variables) as run:
            due = queue.is_due(run)
        if self.planner:
            return {"changes": as_dicts(self._planned(self.planner, run) if due else [])}
        if not run.waiting:
            # An earlier reboot that did not help must not keep a later one away.
            self.call_module("ansible.builtin.file", {"path": str(paths.REBOOT_RECORD), "state": "absent"})
        if not due:
            return {}
        objection = self._objection(run)
        if self._task.check_mode:
            return {"changed": objection is None}
        with own_run(self.variables) as run:
            queue.join(run, objection)
        return {}

    def _planned(self, planner: Planner, before: HostRun) -> Sequence[Change]:
        """Return the reboot, and note what the host is left waiting for."""
        cured, gpu = [entry for entry in before.waiting if entry["reboot"]], self.planned_gpu
        objection = self._objection(before, built_for=planner.draft.built_for)
        with own_run(self.variables) as run, planner.editing() as draft:
            if not objection:
                draft.gpu = after_reboot(gpu)
                for entries in run.waiting_by_role.values():
                    entries[:] = [entry for entry in entries if entry not in cured]
            draft.plan.waits += [f"{entry['why']} {entry['fix']}" for entry in run.waiting]
            if objection and cured:
                draft.plan.waits.append(f"The run does not reboot the host, since {objection}.")
            if run.cards_wait:
                draft.plan.waits.append("Its governor and instances are left as they are until a later run.")
        reason = "; ".join(as_phrase(entry["why"]) for entry in cured)
        return [] if objection else [Change(Action.REBOOT, "the host", reason)]

    def step_begin(self) -> Mapping[str, object]:
        """Give the host its turn, unless another host's state forbids that."""
        with runs_of_play(self.variables) as runs:
            granted = queue.begin(runs, self.host)
        # The hosts before it may have taken a long time.
        if granted and (objection := self._objection(runs[self.host], note_attempt=True)):
            raise FleetError(f"{self.host} was not rebooted, since {objection}.")
        roles = list(runs[self.host].waiting_by_role)
        return {"changed": granted, "granted": granted, "roles": roles, "is_minor": True}

    def step_end(self) -> Mapping[str, object]:
        with own_run(self.variables) as run:
            queue.end(run, bool(self.args["missing"]))
        return {}

    def _objection(self, run: HostRun, **more: object) -> str | None:
        if not self.args.get("allowed", True):
            return "gpufleet_reboot is false"
        call = {"gpu": self.planned_gpu, "waiting": run.waiting, "controller": describe_controller(), **more}
        objection: str | None = self.call_module("gpufleet.lab._reboot_guard", call)["objection"]
        return objection
