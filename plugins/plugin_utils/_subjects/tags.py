"""The commit that a git tag names. The controller asks, so that hosts need neither git nor a way out."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...module_utils._build.build_types import Tag
from ...module_utils._core.errors import FleetError
from ...module_utils._core.files import fingerprint
from ...module_utils._core.network import without_secrets
from ...module_utils._core.process import NOT_STARTED, last_lines, run


def record_file(tag: Tag, prefix: str) -> str:
    return str(Path(prefix, "tags", f"{fingerprint([tag.repository, tag.name])}.json"))


def resolve(tag: Tag, where: str) -> str:
    reference, shown = f"refs/tags/{tag.name}", without_secrets(tag.repository)
    words = ["git", "ls-remote", "--", tag.repository, reference, f"{reference}^{{}}"]
    answer = run(words, 120, environment={**os.environ, "GIT_TERMINAL_PROMPT": "0"})
    if answer.code == NOT_STARTED:
        raise FleetError(f"{where}.tag needs git on the controller. Install it, or give the tag's commit instead.")
    if not answer.ok:
        said = without_secrets(last_lines(answer.output, 4)) or "It gave no answer in time."
        raise FleetError(f"{where}.tag: the controller cannot read {shown}. Give the tag's commit instead.\n{said}")
    commits = {name: commit for commit, name in re.findall(r"(?m)^([0-9a-f]{40})\t(\S+)$", answer.output)}
    # An annotated tag is an object of its own, and its commit is listed after it.
    if commit := commits.get(f"{reference}^{{}}") or commits.get(reference):
        return str(commit)
    raise FleetError(
        f"{where}.tag: {shown} has no tag '{tag.name}'. llama.cpp's look like b9570; a branch will not do."
    )
