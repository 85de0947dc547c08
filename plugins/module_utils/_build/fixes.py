"""Lines that are added to llama.cpp's source.

Each new build gets the corrections to a shelf's router, where its source has the faults. They are not part of a
build's fingerprint, so a build without them stays valid, and its manifest lists those that it has. Saved conversations
are added only on request.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import records
from .._core.errors import FleetError

STREAM_ERROR, SAFE_EVICTION = "stream-error", "safe-eviction"

_ROUTER, _SCHEDULER = "tools/server/server-models.cpp", "tools/server/server-models-sched.cpp"
_SLOTS = "tools/server/server-context.cpp"


@dataclass(frozen=True)
class Addition:
    file: str
    before: str  # a pattern for the lines that follow it
    line: str
    needs: str  # text that shows that the file has what the line uses


# The clients of OpenAI and Anthropic both raise at this event. The colon turns the router's own text into a comment.
_EVENT = (
    r"\n\nevent: error\ndata: {\"type\":\"error\",\"error\":{\"code\":502,\"type\":\"server_error\","
    r"\"message\":\"The model's process ended in the middle of its reply.\"}}\n\n: "
)
_JUST_USED = "ggml_time_ms() - models.mapping[v].meta.last_used < 250"
_FIXES = {
    # The router ends the stream of a model that has died with plain text, which clients take for a whole reply.
    STREAM_ERROR: [
        Addition(
            _ROUTER,
            r'pipe->write\(\{\{\}, 500, "", ""\}\);.*\n.*"proxy error: "',
            f'if (headers_sent->load()) {{ pipe->write({{{{}}, 0, "{_EVENT}", ""}}); }}',
            "[cli, pipe, req, headers_sent",
        )
    ],
    # When it goes by free memory, it may unload a model that a request has just found ready, or has waited for. So
    # both count as a use, a model that was just used stays, and choosing one and stopping it are one step.
    SAFE_EVICTION: [
        Addition(
            _ROUTER,
            r"stopping = stopping_models\.count\(name\) > 0;",
            "if (mapping.count(name)) { mapping[name].meta.last_used = ggml_time_ms(); }",
            "mapping[name].meta.last_used",
        ),
        Addition(
            _SCHEDULER,
            r"if \(--it->n_waiters <= 0\)",
            "if (models.mapping.count(model_id)) { models.mapping[model_id].meta.last_used = ggml_time_ms(); }",
            "meta.last_used",
        ),
        Addition(
            _SCHEDULER,
            r"queue\.front\(\)\.loading = true;",
            f"if (auto v = pick_victim(lk); !v.empty() && limits_exceeded(lk, model_id, false) && {_JUST_USED}) "
            "{ return false; }",
            "limits_exceeded(lk, model_id,",
        ),
        Addition(
            _SCHEDULER,
            r"lru_model_name = pick_victim\(lk\);",
            f"if (auto v = pick_victim(lk); !v.empty()) {{ if ({_JUST_USED}) {{ return; }} "
            "lru_model_name = v; models.request_stop(v); } else",
            "models.request_stop(victim)",
        ),
    ],
}
_CONVERSATIONS = [
    Addition(_SLOTS, r"struct server_context_impl \{", '#include "conversation_slots.h"', "load_slot_checkpoints("),
    Addition(_SLOTS, r"void destroy\(\) \{", "friend struct kept_conversations;", "task, bool is_yielding)"),
    Addition(
        _SLOTS,
        r"if \(task\.is_parent\(\)\) \{\s*if \(!launch_slots_with_parent_task",
        "kept_conversations::restore(*this, *slot, task);",
        "get_task_lora(task)",
    ),
    Addition(_SLOTS, r'SRV_INF\("%s", "server is entering sleeping', "kept_conversations::save(*this);", "sleeping"),
    # The end of start_loop, which comes before the server waits for its clients to leave.
    Addition(_SLOTS, r"\}\s*void server_context::terminate\(\)", "kept_conversations::save(*impl);", "start_loop()"),
]


def apply_fixes(tree: Path) -> list[str]:
    """Make each correction whose every place is found exactly once, and return the names of those."""
    return [name for name, additions in _FIXES.items() if _add(tree, additions)]


def add_conversations(tree: Path, headers: Mapping[str, str]) -> None:
    """Have llama-server save and restore its conversations. `headers` has our code for that, by file name."""
    if not _add(tree, _CONVERSATIONS):
        raise FleetError(
            "keep_conversations cannot be added to this llama.cpp, whose server differs from the pinned one. "
            "Remove keep_conversations, or use the default llama_cpp_source."
        )
    for name, text in headers.items():
        (file := (tree / _SLOTS).with_name(name)).unlink(missing_ok=True)
        file.write_text(text, "utf-8")
        file.chmod(0o644)


def _add(tree: Path, additions: Sequence[Addition]) -> bool:
    texts = {one.file: _source(tree, one.file) for one in additions}
    for one in additions:
        found = list(re.finditer(rf"(?m)^ *{one.before}", text := texts[one.file]))
        if len(found) != 1 or one.needs not in text:
            return False
        texts[one.file] = f"{text[: found[0].start()]}{one.line}\n{text[found[0].start() :]}"
    for file, text in texts.items():
        (tree / file).write_text(text, "utf-8", "surrogateescape")
    return True


def _source(tree: Path, name: str) -> str:
    # A link could lead out of the build's own copy.
    is_own = (tree / name).is_file() and (tree / name).resolve() == tree.resolve() / name
    return (tree / name).read_text("utf-8", "surrogateescape") if is_own else ""


def has_fix(binary: Path, name: str) -> bool:
    return name in (records.BUILD_MANIFEST.read(binary.parent.parent / "manifest.json") or {}).get("fixes", ())
