"""Say in a few words how an instance's new record differs from its old one. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from .._core.sizes import shown_size
from .._deployed.record import Deployed

# The inventory's own words for these flags.
_KEYS = {"ctx-size": "context", "model-draft": "draft", "models-max": "max_loaded"}
_MOST_SHOWN, _LONGEST_VALUE = 4, 40


def describe_difference(old: Deployed, new: Deployed) -> str:
    parts = [*_of_process(old, new), *_of_flags(old, new), *_of_shelf(old, new)]
    if not parts:
        if old.router and not old.router.stamp:
            return "it runs as an earlier release set it up"
        if (old.launch, old.router and old.router.presets) != (new.launch, new.router and new.router.presets):
            return "its options have a new order"
        return "its unit, or the file of its model or program, is new"
    more = f", and {len(parts) - _MOST_SHOWN} more" * (len(parts) > _MOST_SHOWN)
    return ", ".join(parts[:_MOST_SHOWN]) + more


def _of_process(old: Deployed, new: Deployed) -> Iterator[str]:
    yield from _changed(_shown(old), _shown(new))
    # Either of these may hold a secret.
    before, after = old.launch.environment, new.launch.environment
    names = sorted({*before, *after} - {"CUDA_VISIBLE_DEVICES"})
    yield from (f"{name} changes" for name in names if before.get(name) != after.get(name))
    if old.api_key != new.api_key:
        yield "its API key changes"
    if old.remote != new.remote:
        yield "its workers change"


def _shown(deployed: Deployed) -> dict[str, str]:
    return {
        "build": deployed.settings.binary,
        "cards": " ".join(uuid[:12] for uuid in deployed.launch.cards) or "none",
        "keep_conversations": shown_size(kept) if (kept := deployed.conversation_bytes) else "off",
        # It follows the port, unless it is set.
        "status_port": f"port{deployed.launch.status_port - deployed.launch.port:+}",
    }


def _loading(shelf: Deployed, key: str) -> dict[str, str]:
    seconds = shelf.router and shelf.router.idle_seconds.get(key)
    at_start = bool(shelf.router and key in shelf.router.load_at_start)
    return {"unload_after": f"{seconds}s" if seconds else "never", "load_at_start": str(at_start).lower()}


def _of_shelf(old: Deployed, new: Deployed) -> Iterator[str]:
    yield from (f"{name} is removed" for name in old.shelved if name not in new.shelved)
    for name, model in new.shelved.items():
        if name not in old.shelved:
            yield f"{name} is added"
        else:
            own = [*_of_flags(old.shelved[name], model, ("host", "port"))]
            own += ["file is new"] * (not own and old.can_reload_to(new) and old.shelved[name] != model)
            own += _changed(_loading(old, name), _loading(new, name))
            yield from (f"{name}'s {part}" for part in own)


def _of_flags(old: Deployed, new: Deployed, left_out: Sequence[str] = ()) -> Iterator[str]:
    before, after = ({key: text for key, text in _flags(one).items() if key not in left_out} for one in (old, new))
    return _changed(before, after)


def _flags(deployed: Deployed) -> dict[str, str]:
    """Return each flag's values by its name, less --device, which follows from the cards."""
    values, name = dict[str, list[str]](), ""
    for word in deployed.launch.argv[1:]:
        if re.fullmatch(r"--?[A-Za-z][\w.-]*", word):
            values.setdefault(name := _KEYS.get(word.lstrip("-"), word.lstrip("-")), [])
        else:
            values.setdefault(name, []).append(word)
    return {name: " ".join(words) or "on" for name, words in values.items() if name != "device"}


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    for name in {**after, **before}:
        if (old := before.get(name, "unset")) != (new := after.get(name, "unset")):
            old, new = _telling_parts(old, new)
            is_short = max(len(old), len(new)) <= _LONGEST_VALUE and (old + new).isprintable()
            yield f"{name} {old} -> {new}" if is_short else f"{name} changes"


def _telling_parts(old: str, new: str) -> tuple[str, str]:
    """Cut two paths down to the last part in which they differ."""
    if not (old.startswith("/") and new.startswith("/")):
        return old, new
    parts = zip(reversed(PurePosixPath(old).parts), reversed(PurePosixPath(new).parts))
    return next((pair for pair in parts if pair[0] != pair[1]), (old, new))
