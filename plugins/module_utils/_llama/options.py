"""The llama-server options that bear on speed or memory, under one name each however they were spelt. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import Enum

from .._model.model import Model

Options = Mapping[str, str]

MICRO_BATCH = 512  # by default
SPECULATION, MTP = "spec-type", "draft-mtp"
# The values of load-mode with which the experts in RAM are pinned.
PINNING = ("none", "mlock", "dio")
# An owner who sets one of these makes tuning due again, and leaves its result in force. The batch only ever grows to
# hold the micro-batch.
_TUNABLE = re.compile(r"split-mode|tensor-split|u?batch-size|flash-attn|backend-sampling|no-host|(moe-cache|spec)-.*")
SHARING = ("kv-unified", "kvu", "no-kv-unified", "no-kvu")
# These place tensors, and the first that fits a tensor wins.
PLACING = ("override-tensor", "cpu-moe", "n-cpu-moe", "n-cpu-ffn")
# What a model is for, by the header's pooling_type.
POOLED: dict[int, dict[str, object]] = {
    1: {"embeddings": True},
    2: {"embeddings": True},
    3: {"embeddings": True, "pooling": "last"},
    4: {"rerank": True},
}

_VALUED = {
    "split-mode": ("sm",), "tensor-split": ("ts",), "ubatch-size": ("ub",), "batch-size": ("b",), "flash-attn": ("fa",),
    "ctx-size": ("c",), "parallel": ("np",), "cache-type-k": ("ctk",), "cache-type-v": ("ctv",), "threads": ("t",),
    "n-gpu-layers": ("ngl", "gpu-layers"), "n-cpu-moe": ("ncmoe",), "n-cpu-ffn": ("ncffn",), "main-gpu": ("mg",),
    "override-tensor": ("ot",), "load-mode": ("lm",), "numa": (), "fit-target": ("fitt",), "fit-ctx": ("fitc",),
    "moe-cache-mib": (), "moe-cache-cpu-share": (), SPECULATION: (), "spec-draft-n-max": (), "spec-draft-n-min": (),
    "spec-draft-n-ubatch": (), "spec-draft-p-min": ("draft-p-min",), "spec-draft-sampling": (),
    "spec-draft-ngl": ("ngld", "gpu-layers-draft", "n-gpu-layers-draft"), "spec-draft-device": ("devd", "device-draft"),
    "spec-draft-type-k": ("ctkd", "cache-type-k-draft"), "spec-draft-type-v": ("ctvd", "cache-type-v-draft"),
    **{f"spec-ngram-mod-n-{size}": () for size in ("min", "max", "match")},
    **{
        f"spec-ngram-{kind}-{size}": ()
        for kind in ("simple", "map-k", "map-k4v") for size in ("size-n", "size-m", "min-hits")
    },
}  # fmt: skip
# Each switch, with the spellings that turn it on, and those that turn it off.
SWITCHES = {
    "cpu-moe": (("cmoe",), ()),
    "swa-full": ((), ()),
    "no-kv-offload": (("nkvo",), ("kv-offload", "kvo")),
    "no-op-offload": ((), ("op-offload",)),
    "no-host": ((), ()),
    "backend-sampling": (("bs",), ()),
    "spec-default": ((), ()),
}
_NAMES = {spelling: name for name, others in _VALUED.items() for spelling in (name, *others)}
# The tensors that llama.cpp means by a layer's experts, and by its dense feed-forward part.
_TENSORS = {"moe": r"\.ffn_(up|down|gate|gate_up)_(ch|)exps", "ffn": r"\.ffn_(up|down|gate)\."}
_MOST_LAYERS = 999
_ON, _OFF = ("true", "yes", "on", "1", "enabled", "none", ""), ("false", "no", "off", "0", "disabled")


def canonical(given: Mapping[str, object]) -> dict[str, str]:
    options = {}
    for spelling, value in given.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value).strip()
        if name := _NAMES.get(spelling):
            options[name] = text
        for name, (on, off) in SWITCHES.items():
            if spelling in ((name, *on) if text.lower() in _ON else off):
                options[name] = "on"
    if word := options.get("flash-attn", "").lower():
        options["flash-attn"] = "on" if word in _ON else "off" if word in _OFF else "auto"
    return options


def canonical_name(spelling: str) -> str:
    """Return the one name of an option in the tables above, and any other as it is."""
    return _NAMES.get(spelling) or next(
        (name for name, (on, off) in SWITCHES.items() if spelling in on + off), spelling
    )


def is_tunable(name: str) -> bool:
    return bool(_TUNABLE.fullmatch(name))


def takes_value(spelling: str) -> bool:
    return spelling in _NAMES


def of_model(model: Model) -> dict[str, str]:
    """What the user has set."""
    numbers = {"ctx-size": model.context, "parallel": model.parallel}
    return canonical({**model.options, **{name: number for name, number in numbers.items() if number is not None}})


def is_on(options: Mapping[str, object], name: str) -> bool:
    return name in options and str(options[name]).strip().lower() in _ON


class Task(str, Enum):
    GENERATE = "generate"
    EMBED = "embed"
    RERANK = "rerank"


def task_of(options: Mapping[str, object]) -> Task:
    if is_on(options, "rerank") or is_on(options, "reranking"):
        return Task.RERANK
    return Task.EMBED if is_on(options, "embedding") or is_on(options, "embeddings") else Task.GENERATE


def generates(model: Model) -> bool:
    """Otherwise its micro-batch limits the length of its inputs, and must be left alone."""
    return task_of(model.options) is Task.GENERATE


def split_mode(options: Options) -> str:
    return options.get("split-mode", "layer")


def shares(options: Options, devices: int) -> list[float] | None:
    """Each device's part of the model, if a usable tensor-split is set."""
    parts = re.split(r"[,/]+", options.get("tensor-split", "").replace(" ", ""))
    if not all(re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", part) for part in parts):
        return None
    weights = [*map(float, parts), *[0.0] * devices][:devices]
    return [weight / sum(weights) for weight in weights] if sum(weights) else None


def under(explicit: Options, tuned: Options, measured_mode: str) -> dict[str, str]:
    """The tuned options that the explicit ones neither replace nor contradict."""
    kept = {name: value for name, value in tuned.items() if name not in explicit}
    if explicit.get("flash-attn") == "off":
        kept.pop("split-mode", None)  # tensor split needs it
    mode = split_mode({**kept, **explicit})
    if mode != measured_mode:
        kept.pop("tensor-split", None)
    if mode == "tensor" and kept.get("flash-attn") == "off":
        del kept["flash-attn"]
    if mode == "tensor":
        kept.pop("moe-cache-mib", None)
    if "spec-default" in explicit:
        kept.pop(SPECULATION, None)
    if "ubatch-size" in explicit:
        kept.pop("batch-size", None)
    return kept


def describe(options: Options) -> str:
    return ", ".join(name if name in SWITCHES else f"{name} {value}" for name, value in options.items()) or "defaults"


def as_words(options: Options) -> list[str]:
    return [word for name, value in options.items() for word in (f"--{name}", value)[: 1 if name in SWITCHES else 2]]


def shares_context(model: Model) -> bool:
    """Say whether one request may use the whole context, and not only its slot's part of it."""
    return all(is_on(model.options, name) != name.startswith("no-") for name in SHARING if name in model.options)


def tensor_overrides(options: Mapping[str, object], names: Sequence[str]) -> list[str]:
    """Write the options of these names as entries of override-tensor, in the order of `options`."""
    entries = []
    for name, value in ((name, value) for name, value in options.items() if name in names):
        if name.endswith("override-tensor"):
            entries += str(value).split(",")
        elif not (counted := re.search(r"n-cpu-(moe|ffn)$", name)):
            entries.append(f"{_TENSORS['moe']}=CPU")
        elif layers := range(min(int(str(value)), _MOST_LAYERS) if str(value).isdigit() else 0):
            entries.append(override_for(layers, counted[1]))
    return entries


def override_for(layers: Sequence[int], part: str = "moe") -> str:
    """Return the entry of override-tensor that keeps these layers' experts, or their dense part, in RAM."""
    return rf"blk\.({'|'.join(map(str, layers))}){_TENSORS[part]}=CPU"
