"""Run programs with a timeout that holds even when the program cannot be killed."""

from __future__ import annotations

import contextlib
import os
import pickle
import pwd
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from .errors import FleetError

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
OUTPUT_LIMIT = 16 << 20
NOT_STARTED = 127
# On a full disk, a program's output would be lost without a word. A controller may not be Linux.
_IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_GUARD = "import pickle, sys; work = pickle.load(sys.stdin.buffer); sys.stdin.buffer.read(); work()"


@dataclass(frozen=True)
class Result:
    code: int | None  # None if it was stopped, for taking too long or printing too much
    output: str  # stdout and stderr: nvidia-smi and llama.cpp each use both for the same things

    @property
    def ok(self) -> bool:
        return self.code == 0


def account(user: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(user)
    except KeyError:
        raise FleetError(f"The user '{user}' does not exist on this host. Create it first.") from None


def has_account(user: str) -> bool:
    try:
        return bool(account(user))
    except FleetError:
        return False


def as_user(user: str | None, groups: Sequence[int] = ()) -> dict[str, Any]:
    """Popen arguments that drop to the user, with its own groups and these."""
    if user is None or account(user).pw_uid == os.geteuid():
        return {}
    entry = account(user)
    extra_groups = [*os.getgrouplist(user, entry.pw_gid), *groups]
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": extra_groups}


def kill_group(process: subprocess.Popen[bytes]) -> None:
    # A process stuck in a wedged driver ignores SIGKILL, so the wait is bounded too.
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(0.5)


def run(
    argv: Sequence[str | Path],
    timeout: float,
    *,
    environment: Mapping[str, str] | None = None,
    user: str | None = None,
    groups: Sequence[int] = (),
    cwd: Path | str = "/",
) -> Result:
    """Run without a shell. A program that cannot start gives code 127, with the reason as its output."""
    with tempfile.TemporaryFile(dir=_IN_MEMORY) as output:
        try:
            process = subprocess.Popen(
                [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env={**(os.environ if environment is None else environment), "LC_ALL": "C"},
                start_new_session=True,
                **as_user(user, groups),
            )
        except OSError as error:
            return Result(NOT_STARTED, f"{argv[0]}: {error.strerror}")
        code, deadline = None, time.monotonic() + timeout
        while code is None and time.monotonic() < deadline and os.fstat(output.fileno()).st_size <= OUTPUT_LIMIT:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(0.1)
        if code is None:
            kill_group(process)
        output.seek(0)
        return Result(code, output.read(OUTPUT_LIMIT).decode(errors="replace"))


def last_lines(text: str, count: int = 8) -> str:
    return "\n".join(line[:400] for line in text.strip().splitlines()[-count:])


def require(result: Result, what: str, lines: int = 8) -> str:
    """The output of a program that had to succeed."""
    if result.ok:
        return result.output
    ending = "timed out" if result.code is None else f"failed with exit status {result.code}"
    raise FleetError(f"{what} {ending}:\n{last_lines(result.output, lines)}")


def outlive_the_run() -> None:
    """From here on, Ctrl-C or a lost connection must not leave the work half done."""
    with contextlib.suppress(PermissionError):  # it leads a process group already
        os.setsid()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        # A handler, not SIG_IGN, which the programs that are started would inherit.
        signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def if_killed(work: Callable[[], object]) -> Iterator[None]:
    """Have another process do `work` if this one dies within the block. It is no fork, so `pkill` tells them apart."""
    with subprocess.Popen(
        [sys.executable, "-c", _GUARD],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        # Ansible leaves a killed module's code where it has unpacked it.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)},
        bufsize=0,
        start_new_session=True,
    ) as guard:
        cast(IO[bytes], guard.stdin).write(pickle.dumps(work))
        try:
            yield
        finally:
            guard.kill()
