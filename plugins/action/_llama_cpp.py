"""The steps by which the hosts of a run agree on a build of llama.cpp, and pass it between them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..module_utils._build.assignment import Assignment, Origin
from ..module_utils._build.build_types import PackedBuild
from ..module_utils._build.changes import build_changes, is_proven, reason_of, subject_of
from ..module_utils._build.member import Member
from ..module_utils._build.transfer import ARCHIVE
from ..module_utils._core.errors import FleetError
from ..module_utils._model.change import Action, Change, as_dicts
from ..plugin_utils._reports.summary import PROGRESS
from ..plugin_utils._run.actions import StepAction, is_summarised, say
from ..plugin_utils._run.stores import COMPILED, MEMBERS
from ..plugin_utils._subjects.build_cache import BuildCache
from ..plugin_utils._subjects.builds import assignment_of, refuse_unlike_sources
from ..plugin_utils._subjects.loans import read_loans

_TRANSFER = ("prefix", "fingerprint", "cache_dir")


class ActionModule(StepAction):
    ARGUMENTS = {
        "member": {"type": "dict"},
        "assigned": {"type": "dict"},  # the result of the step `assign`
        "source": {"type": "dict"},
        "nccl": {"type": "bool"},
        **{name: {"type": "str"} for name in _TRANSFER},
    }
    STEPS = {
        "join": ("member",),
        "assign": (),
        "prepare": ("assigned", "source", "nccl"),
        "announce": ("fingerprint",),
        "receive": ("assigned",),
        "export": _TRANSFER,
        "import": _TRANSFER,
    }

    def step_join(self) -> Mapping[str, object]:
        MEMBERS.publish(self.host, Member(self.host, self.planned_gpu, **self.args["member"]))
        COMPILED.publish(self.host, None)
        return {}

    def step_assign(self) -> Mapping[str, object]:
        """Decide where this host's build comes from. The later steps each report their part of its changes."""
        refuse_unlike_sources(self.host, read_loans(self._templar))
        # A host that cannot wait for another's compile plans alone, with the controller's cache.
        hosts = self.variables["ansible_play_batch"] if self.in_lockstep else [self.host]
        member, assignment = assignment_of(self.host, hosts)
        if not self.planner and (assignment.origin is not Origin.OWN or not is_summarised()):
            say("\n".join(f"{PROGRESS} {self.host}: {reason}" for reason in assignment.reasons))
        changes = [self._in_detail(change, member, assignment) for change in build_changes(member, assignment)]
        unproven = assignment.origin is not Origin.NONE and not is_proven(member, assignment)
        return {
            **vars(assignment),
            "origin": assignment.origin.value,
            "reason": reason_of(member, assignment),
            "hardware": member.hardware,
            "coming": as_dicts(changes),
            "has_work": bool(changes or assignment.shares or unproven),
        }

    def _in_detail(self, change: Change, member: Member, assignment: Assignment) -> Change:
        if not self.planner:
            return change
        if change.action is Action.COMPILE:
            is_own = member.build_host in ("", member.name)
            reason = change.reason if is_own else f"it is the build host of {member.name}"
            return replace(change, subject=subject_of(member.build_name, None), reason=reason)
        if change.action is Action.COPY and assignment.build:
            change = replace(change, size=BuildCache.at(member.cache_dir).size(assignment.build))
        # Whether a build that exists suits the host depends on the driver that it gets.
        return replace(change, certain=assignment.origin is Origin.COMPILE or not self.planner.draft.driver_guessed)

    def _coming(self, *actions: Action) -> list[Change]:
        return [change for change in map(Change.from_json, self.args["assigned"]["coming"]) if change.action in actions]

    def step_prepare(self) -> Mapping[str, object]:
        """Return the changes on the host that compiles."""
        downloads, source = [], self.args["source"]
        if self.planner:
            if self.args["nccl"]:
                downloads.append(
                    Change(Action.DOWNLOAD, "NCCL", "unless the host has one for the toolkit", certain=False)
                )
            for change in self._coming(Action.DOWNLOAD):
                url = source["origin"] if source["fetch"] == "archive" else None
                downloads += self.planner.download(change, source["download"], url)
        return {"changes": as_dicts([*downloads, *self._coming(Action.COMPILE)])}

    def step_announce(self) -> Mapping[str, object]:
        COMPILED.publish(self.host, self.args["fingerprint"])
        return {}

    def step_receive(self) -> Mapping[str, object]:
        """Return the name of the build that this host gets, and the changes that put it into service."""
        assigned = self.args["assigned"]
        if not (name := assigned["build"] or COMPILED.read().get(leader := assigned["leader"])):
            raise FleetError(
                f"The build for this host failed in the tasks of {leader}. The build in service is untouched."
            )
        # A damaged folder may have the real name, and a plan's later tasks must not run what is in it.
        is_unmade = self.planner and assigned["origin"] != Origin.OWN.value
        return {
            "fingerprint": "to-come" if is_unmade else name,
            "changes": as_dicts(self._coming(Action.COPY, Action.SWITCH)),
        }

    def step_export(self) -> Mapping[str, object]:
        """Copy a build into the controller's cache. Ansible's `fetch` would hold whole libraries in memory."""
        if not self._task.check_mode:
            with self._transfer() as (cache, folder):
                packed: PackedBuild = self._call("pack", folder=folder)["packed"]
                files = {packed["archive"]: f"{folder}/{ARCHIVE}", **packed["libraries"]}
                cache.add(packed["manifest"], packed["archive"], files, self._connection.fetch_file)
        return {"changed": True, "is_minor": True}

    def step_import(self) -> Mapping[str, object]:
        """Copy a build from the controller's cache, with those of its libraries that the host lacks."""
        if not self._task.check_mode:
            with self._transfer() as (cache, folder):
                entry = cache.use(self.args["fingerprint"])
                missing = self._call("missing", manifest=entry["manifest"])["libraries"]
                for name, digest in {ARCHIVE: entry["archive"], **{digest: digest for digest in missing}}.items():
                    self._connection.put_file(str(cache.file(digest)), f"{folder}/{name}")
                self._call("unpack", manifest=entry["manifest"], folder=folder)
        return {"changed": True}

    @contextlib.contextmanager
    def _transfer(self) -> Iterator[tuple[BuildCache, str]]:
        """Yield the controller's cache, and a scratch folder on the host."""
        folder = self._make_tmp_path()
        try:
            yield BuildCache.at(self.args["cache_dir"]), folder.rstrip("/")
        except OSError as error:
            raise FleetError(f"llama_cpp_cache_dir: {error}. Free some space, or choose another folder.") from None
        finally:
            self._remove_tmp_path(folder)  # type: ignore[no-untyped-call]

    def _call(self, operation: str, **more: object) -> dict[str, Any]:
        build = {key: self.args[key] for key in ("prefix", "fingerprint")}
        return self.call_module("gpufleet.lab._llama_cpp_transfer", {"operation": operation, **build, **more})
