"""Write what was found as an entry of the inventory, so that the server gets the settings that it had. No I/O."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._llama.options import SHARING, is_on
from .found import STORED, Found

Settings = dict[str, object]

# llama-server's flags that are keys of an entry. Where there are two, the later counts.
_KEYS = {
    "model-url": "model", "hf-repo": "model", "model": "model", "mmproj-url": "mmproj", "mmproj": "mmproj",
    "hf-repo-draft": "draft", "model-draft": "draft", "ctx-size": "context", "parallel": "parallel",
}  # fmt: skip
_OF_THE_INSTANCE = ("alias", "host", "port", "models-max", "hf-file")
_LEFT_OUT = {
    r"log-file|log-prompts-dir|lookup-cache-dynamic": "an instance writes only to its own folder. See `make logs`",
    r"slot-save-path": "an instance writes only to its own folder. See keep_conversations",
    r"rpc": "other hosts' cards are named in remote_cards",
    r"stop-timeout|dedup-cache-models|defrag-thold|(no-)?models-.*": "it has no counterpart",
    r"docker-repo": "models come from Hugging Face, an address or a path",
}
_BESIDE_WEIGHTS_MIB = 2560  # about what a context of 8k and the buffers take
_RENAMED = {"draft-max": "spec-draft-n-max", "draft-min": "spec-draft-n-min"}
_OLD_LOADING = ("mmap", "no-mmap", "mlock", "direct-io", "no-direct-io")
_SAMPLERS = {
    "dry": "d", "topk": "k", "typp": "y", "typ": "y", "topp": "p", "nucleus": "p", "topnsigma": "s", "minp": "m",
    "temperature": "t", "temp": "t", "xtc": "x", "infill": "i", "penalties": "e", "adaptivep": "a",
}  # fmt: skip


def settings_of(found: Found, known: Collection[str], card_mib: int) -> Settings:
    """Return the keys that concern the model. `known` has the flags of the host's build, if it has one."""
    flags = {name: value for name, value in found.flags.items() if name not in _OF_THE_INSTANCE}
    if "hf-repo" in flags and "hf-file" in found.flags:
        flags["hf-repo"] = f"{str(flags['hf-repo']).partition(':')[0]}:{found.flags['hf-file']}"
    for name in flags.keys() & {"model-url", "mmproj-url"}:  # without a login or a token
        flags[name] = re.sub(r"//[^/]*@|\?.*", lambda part: "//" * (part[0][0] == "/"), str(flags[name]))
    if flags.get("parallel") == "-1":
        del flags["parallel"]
    entry = {key: _typed(flags.pop(name)) for name, key in _KEYS.items() if name in flags}
    if found.shelf:
        entry |= _for_a_shelf(flags)
    for name in list(flags):
        if reason := next((text for pattern, text in _LEFT_OUT.items() if re.fullmatch(pattern, name)), None):
            del flags[name]
            found.notes.append(f"{name} is left out, since {reason}.")
    _modernise(flags, known)
    # An instance has two defaults that llama-server has not.
    if str(entry.get("parallel", 1)) != "1" and not flags.keys() & set(SHARING):
        flags["kv-unified"] = False
    is_too_large = found.dense_mib and found.dense_mib + _BESIDE_WEIGHTS_MIB > card_mib
    if card_mib and (found.shelf != STORED or is_too_large):
        flags.setdefault("n-gpu-layers", "auto")
    return {**entry, "options": {name: _typed(value) for name, value in flags.items()}}


def _for_a_shelf(flags: Settings) -> Settings:
    keys: Settings = {"load_at_start": True} if is_on(flags, "load-on-startup") else {}
    flags.pop("load-on-startup", None)
    if (idle := str(flags.pop("sleep-idle-seconds", "-1"))) != "-1":
        keys["unload_after"] = f"{int(idle) // 60}m" if idle.isdigit() and int(idle) % 60 == 0 else f"{idle}s"
    # A semicolon would start a comment in the router's file.
    samplers = re.sub("[_-]", "", str(flags.get("samplers")).lower()).split(";")
    if set(samplers) <= _SAMPLERS.keys():
        del flags["samplers"]
        flags["sampler-seq"] = "".join(_SAMPLERS[name] for name in samplers)
    return keys


def _modernise(flags: Settings, known: Collection[str]) -> None:
    """Write the flags of an earlier llama.cpp as the present one takes them."""
    if flags.get("flash-attn") is True:
        flags["flash-attn"] = "on"
    for old, new in _RENAMED.items():
        if old in flags and (not known or new in known):
            flags.setdefault(new, flags.pop(old))
    if known and "load-mode" not in known:
        return
    given = {name: flags.pop(name) for name in _OLD_LOADING if name in flags}
    is_mapped = is_on({"mmap": True, **given}, "mmap") and not is_on(given, "no-mmap")
    modes = "+".join(["mmap"] * is_mapped + ["mlock"] * is_on(given, "mlock")) or "none"
    if given:
        flags.setdefault("load-mode", "dio" if is_on(given, "direct-io") else modes)


def _typed(value: object) -> object:
    """Write a number as one, where that gives back the same text."""
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value
