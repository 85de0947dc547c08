"""Check what a host asks of its build, before its driver is known, and read which builds it has."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ansible.template import trust_as_template

from ..module_utils._build.build_types import Tag
from ..module_utils._build.member import hardware_so_far
from ..module_utils._build.request import read_named_builds, read_source
from ..module_utils._core import records
from ..module_utils._core.errors import FleetError
from ..module_utils._core.inputs import YEAR, as_bool, as_mapping, as_timeout, as_words
from ..module_utils._cuda.plan import refuse_under_any_driver
from ..module_utils._instances.loans import BUILD_OPTIONS, BUILD_TARGET
from ..plugin_utils._inventory.typed import as_typed
from ..plugin_utils._run.actions import AS_TYPED
from ..plugin_utils._subjects.loans import read_loans
from ..plugin_utils._subjects.patches import PatchingAction
from ..plugin_utils._subjects.tags import record_file, resolve


class ActionModule(PatchingAction):
    ARGUMENTS = {
        "source": AS_TYPED,
        "builds": AS_TYPED,
        "name": {"type": "str", "required": True},
        "downloads": AS_TYPED,
        "options": {"type": "dict", "required": True},
        "overrides": AS_TYPED,
        "build_host": AS_TYPED,
        "one_binary": {"type": "bool", "required": True},
        "cache_dir": AS_TYPED,
    }

    def act(self) -> Mapping[str, object]:
        build_host = self.args["build_host"] or self.host
        if build_host not in (self.host, "localhost", *self.variables["groups"]["all"]):
            raise FleetError(f"llama_cpp_build_host: '{build_host}' is not a host of the inventory. Add it.")
        if not self.args["cache_dir"] and (build_host != self.host or self.args["one_binary"]):
            raise FleetError("llama_cpp_cache_dir is empty, and a shared build has to pass through it. Name a folder.")
        if self.args["one_binary"] and not self.in_lockstep and len(self.variables["ansible_play_batch"]) > 1:
            raise FleetError(
                "llama_cpp_one_binary needs the hosts to wait for each other, which only the strategy linear does. "
                "Use that strategy, or set llama_cpp_one_binary: false."
            )
        refuse_under_any_driver(self.gpu, self.args["overrides"])
        name, new_tags = self.args["name"], list[dict[str, str]]()
        sources = {**read_named_builds(as_typed(self.args["builds"])), "": as_typed(self.args["source"])}
        plans = {
            build: read_source(given, self.args["downloads"], partial(self._commit, build, new_tags), _where(build))
            for build, given in sources.items()
            if build == name or not name
        }
        hardware = hardware_so_far(self.gpu, self.args["overrides"].get("ignored_cards"))
        for_rpc = self._for_remote_cards(name)
        timeout = as_timeout(as_typed(self.args["options"]["timeout"]), "llama_cpp_timeout", 1, YEAR)
        as_read = {"source": plans[name]["build"], "timeout": timeout, "keep_conversations": self._keeps(name)}
        call = {**self.args["options"], **for_rpc, **as_read, "hardware": hardware, "name": name}
        return {
            **self.follow(call),
            "source": plans[name],
            "new_tags": new_tags,
            "for_rpc": for_rpc,
            "as_read": as_read,
        }

    def _for_remote_cards(self, build: str) -> dict[str, object]:
        """Only on the hosts that borrow or lend a card, so that no other host compiles anew."""
        loans, options = read_loans(self._templar), self.args["options"]
        if not any(self.host in (loan.head, loan.lender) and loan.build == build for loan in loans):
            return {}
        cmake_options = {**as_mapping(options["cmake_options"], "llama_cpp_cmake_options"), **BUILD_OPTIONS}
        return {"targets": [*as_words(options["targets"]), BUILD_TARGET], "cmake_options": cmake_options}

    def _keeps(self, build: str) -> bool:
        """Say whether the build is to save conversations."""
        given = self.args["options"]["keep_conversations"]
        asked = trust_as_template("llama_server_instances | default({}) | gpufleet.lab._builds_that_keep")
        return as_bool(given, "llama_cpp_keep_conversations") or build in self._templar.evaluate_expression(asked)

    def _commit(self, build: str, new_tags: list[dict[str, str]], tag: Tag) -> str:
        """A host keeps the commit that it was first given, so a moved tag rebuilds nothing."""
        file = record_file(tag, self.args["options"]["prefix"])
        stored = self.try_module("ansible.builtin.slurp", {"src": file}).get("content", "")
        if record := records.SOURCE_TAG.parse(base64.b64decode(stored).decode(errors="replace"), Path(file)):
            return str(record.get("commit"))
        commit = resolve(tag, _where(build))
        if build == self.args["name"]:
            new_tags.append({"dest": file, "content": records.SOURCE_TAG.text({"tag": tag.name, "commit": commit})})
        return commit


def _where(build: str) -> str:
    return f"llama_cpp_builds.{build}.source" if build else "llama_cpp_source"
