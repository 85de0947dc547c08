"""One build, from a clean source copy to a finished folder. Runs inside a detached job."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import fingerprint, read_text, remove_tree, require_space
from .._core.jobs import Report
from .._core.process import account, as_user, kill_group
from .._host.compile_errors import explain
from .._host.system import clean_environment, find_tool, proxy_variables
from . import attention, fixes, machine, manifest, nccl, optimisation, runtime, source
from .build_types import Inputs, Parameters
from .recipe import user_options
from .store import Store, remove_stale

PREPARING = "preparing the source"
_SPACE = 2 * 10**9
# Sources, and builds that were made for other hosts, go after this long.
_STALE_DAYS = 30
# Kept with the build, so that a model is converted by the version that will load it.
_CONVERTER = ("convert_hf_to_gguf.py", "conversion", "gguf-py", "models/templates")


@dataclass(frozen=True)
class Build:
    params: Parameters
    inputs: Inputs
    store: Store

    @property
    def work(self) -> Path:
        return Path(self.params["work_dir"])

    def __call__(self, report: Report) -> None:
        if manifest.read_intact(self.store.folder(fingerprint(self.inputs))):
            return
        started, user = time.monotonic(), self.params["user"]
        # Always the same paths, so that ccache recognises files from one build to the next.
        tree, objects, log = self.work / "src", self.work / "build", self.work / "build.log"
        report(PREPARING)
        for folder in (tree, objects):
            remove_tree(folder)
            folder.mkdir(parents=True)
        require_space(self.work, _SPACE, "The build")
        source.lay_out(self.params["source"], tree)
        for folder in (tree, objects, self.work / "ccache"):
            _chown_tree(folder, user)
        source.apply_patches(self.params["patches"], tree, user)
        fixed = fixes.apply_fixes(tree)
        if headers := self.params["keep_conversations"]:
            fixes.add_conversations(tree, headers)

        # For the models that are converted while this compiles.
        remove_tree(self.work / "converter")
        _copy_converter(tree, self.work)
        log.write_text("")
        deadline = started + self.params["timeout"]
        self._step("configuring", self._configure_words(tree, objects, report), log, deadline, report)
        self._refuse_unused_options(log)
        jobs = self.params["jobs"] or machine.job_count(
            machine.usable_cores(), machine.free_memory(), cuda=bool(self.inputs["toolkit"])
        )
        ninja = [_tool("ninja"), "-C", str(objects), f"-j{jobs}", "--", *self.inputs["targets"]]
        self._step(f"compiling with {jobs} jobs", ninja, log, deadline, report)
        self._refuse_other_web_ui(log)
        self._publish(tree, objects, log, round(time.monotonic() - started), fixed)
        remove_tree(tree)
        remove_tree(objects)
        remove_stale(self.work / "downloads", _STALE_DAYS, Path(self.params["source"]["path"]))
        remove_stale(self.work / "outgoing/builds", _STALE_DAYS, self.store.folder(fingerprint(self.inputs)))

    def _configure_words(self, tree: Path, objects: Path, report: Report) -> list[str]:
        options = {**self.inputs["cmake"], "CMAKE_MAKE_PROGRAM": _tool("ninja"), "GGML_CCACHE": "OFF"}
        own = user_options(self.params["cmake_options"])
        options.update(optimisation.cmake_options(own, self.work))
        options.update(attention.cmake_options(own, self.params["cache_pairs"], tree))
        options.update(nccl.cmake_options(self.inputs, self.work, report))
        if self.params["ccache"]:
            options.update(
                {f"CMAKE_{language}_COMPILER_LAUNCHER": _tool("ccache") for language in ("C", "CXX", "CUDA")}
            )
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        return [_tool("cmake"), "-S", str(tree), "-B", str(objects), "-G", "Ninja", *definitions]

    def _environment(self) -> dict[str, str]:
        environment = {**clean_environment(), "LC_ALL": "C", "HOME": str(self.work / "build")}
        environment.update(CCACHE_DIR=str(self.work / "ccache"), CCACHE_MAXSIZE="5G")
        if self.inputs["web_ui"]:
            environment.update(proxy_variables())
            environment["HF_UI_VERSION"] = self.inputs["web_ui"]
        return environment

    def _step(self, activity: str, words: Sequence[str], log: Path, deadline: float, report: Report) -> None:
        report(activity)
        with log.open("ab") as output:
            offset = output.tell()
            process = subprocess.Popen(
                ["nice", *words],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=self._environment(),
                start_new_session=True,
                close_fds=False,  # passes on the job's lock
                **as_user(self.params["user"]),
            )
        while process.poll() is None:
            if time.monotonic() > deadline:
                kill_group(process)
                raise FleetError(f"The build took more than {self.params['timeout']} s. Raise llama_cpp_timeout.")
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(3)
            if counts := re.findall(r"^\[(\d+)/(\d+)\]", read_text(log) or "", re.MULTILINE):
                report(f"{activity}: step {counts[-1][0]} of {counts[-1][1]}")
        if process.returncode:
            error, cause = explain(log.read_bytes()[offset:].decode(errors="replace"))
            if not cause and self.params["patches"]:
                cause = "One of llama_cpp_patches may not suit this source."
            raise FleetError(
                f"The build failed while {activity}. The build in service, if any, is untouched.\n{error}\n"
                f"Likely cause: {cause or 'The source does not build with this compiler and these options.'}\n"
                f"Full log: {log}"
            )

    def _refuse_unused_options(self, log: Path) -> None:
        """CMake only warns about a misspelt or obsolete option."""
        warning = re.search(r"not used by the project:\s+((?:\w+\s+)+)", (read_text(log) or "") + "\n")
        unused = set(warning[1].split()) if warning else set()
        if mine := sorted(unused & set(user_options(self.params["cmake_options"]))):
            raise FleetError(
                f"llama_cpp_cmake_options: this source does not use {', '.join(mine)}. Check the spelling."
            )

    def _refuse_other_web_ui(self, log: Path) -> None:
        """Upstream falls back to the latest UI, or to none, and carries on."""
        wanted, text = self.inputs["web_ui"], read_text(log) or ""
        if wanted and f"resolved: {wanted})" not in text and "UI: using pre-built assets" not in text:
            raise FleetError(f"llama_cpp_web_ui: {wanted} could not be downloaded. Name another, or false. See {log}.")

    def _publish(self, tree: Path, objects: Path, log: Path, seconds: int, fixed: Sequence[str]) -> None:
        """The folder gets its name only when it is whole and its programs start."""
        with self.store.staging(fingerprint(self.inputs)) as staging:
            _copy(objects / "bin", staging / "bin")
            _copy_converter(tree, staging)
            _copy(log, staging / "build.log")
            runtime.bundle(staging, self.params["user"])
            version = runtime.started_version(staging, self.params["user"]) if self.params["prove_start"] else None
            manifest.write(staging, self.inputs, version, seconds, fixed)


def _tool(name: str) -> str:
    if path := find_tool(name):
        return path
    raise FleetError(f"The build needs {name}, in a place that every user can run it from. Install it.")


def _chown_tree(folder: Path, user: str) -> None:
    folder.mkdir(exist_ok=True)
    owner = account(user)
    if folder.stat().st_uid != owner.pw_uid:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, owner.pw_uid, owner.pw_gid, follow_symlinks=False)


def _copy_converter(tree: Path, folder: Path) -> None:
    for name in _CONVERTER:
        _copy(tree / name, folder / "converter" / name)


def _copy(origin: Path, copy: Path) -> None:
    """Copy as root's own files: links stay links, and the build user's setuid bits are dropped."""
    if origin.is_symlink() or origin.is_file():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, copy, follow_symlinks=False)
        if not copy.is_symlink():
            copy.chmod(0o755 if origin.stat().st_mode & 0o100 else 0o644)
    elif origin.is_dir():
        for child in origin.iterdir():
            _copy(child, copy / child.name)
