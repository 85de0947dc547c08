"""Read Ollama's store: a manifest for each name, which lists blobs by their checksums."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .._core.files import read_text
from .._core.inputs import as_list
from .found import STORED, Found

_FLAGS = {
    "num_ctx": "ctx-size", "num_predict": "n-predict", "num_keep": "keep", "num_batch": "batch-size",
    "num_gpu": "n-gpu-layers", "num_thread": "threads", "temperature": "temp", "typical_p": "typical",
    "mirostat_eta": "mirostat-lr", "mirostat_tau": "mirostat-ent",
    **{
        name: name.replace("_", "-")
        for name in (
            "top_k", "top_p", "min_p", "seed", "mirostat", "repeat_penalty", "repeat_last_n", "presence_penalty",
            "frequency_penalty",
        )
    },
}  # fmt: skip
_FILES = {"model": "model", "projector": "mmproj", "adapter": "lora"}
_NOTES = {
    "system": "Ollama's SYSTEM has no counterpart. Have the client send it as a system message.",
    "messages": "Ollama's MESSAGE has no counterpart. Have the client send those messages.",
    "template": "Ollama's TEMPLATE gives way to the chat template in the model's file.",
}


def models_of_ollama(store: Path) -> Iterator[Found]:
    """Yield each model once, with all the names that `ollama cp` has given it."""
    names: dict[str, list[str]] = {}
    for file in sorted(file for file in store.glob("manifests/*/*/*/*") if file.is_file()):
        names.setdefault(read_text(file) or "", []).extend(_names(*file.parts[-4:]))
    for manifest, own in names.items():
        own.sort(key=lambda name: "/" in name)
        found = Found(own[0], {"alias": own}, shelf=STORED)
        try:
            _read_layers(found, json.loads(manifest).get("layers") or [], store)
        except (ValueError, TypeError, KeyError, AttributeError):
            found.fault = f"its manifest in {store} is damaged."
        yield found


def _names(registry: str, owner: str, model: str, tag: str) -> list[str]:
    """Return the name that `ollama list` shows, and the shorter one that Ollama takes too."""
    name = f"{registry}/{owner}/{model}".removeprefix("registry.ollama.ai/").removeprefix("library/")
    return [f"{name}:{tag}", *([name] if tag == "latest" else [])]


def _read_layers(found: Found, layers: list[Mapping[str, str]], store: Path) -> None:
    for layer in layers:
        kind = layer["mediaType"].removeprefix("application/vnd.ollama.image.")
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", layer["digest"]):
            raise ValueError(layer["digest"])
        blob = store / "blobs" / layer["digest"].replace(":", "-")
        if kind == "adapter":
            found.flags["lora"] = [*as_list(found.flags.get("lora")), str(blob)]
        elif kind in _FILES:
            found.flags.setdefault(_FILES[kind], str(blob))
        elif kind == "params":
            _read_parameters(found, json.loads(read_text(blob) or ""))
        elif kind in _NOTES:
            found.notes.append(_NOTES[kind])
    if "model" not in found.flags:
        found.fault = "it has no GGUF file, since it runs in Ollama's cloud or is kept in another format."


def _read_parameters(found: Found, parameters: Mapping[str, object]) -> None:
    for name, value in parameters.items():
        if name in _FLAGS:
            found.flags[_FLAGS[name]] = str(value)
        elif name == "use_mmap":
            found.flags["mmap"] = bool(value)
        elif name == "stop" and len(words := as_list(value)) == 1:
            found.flags["reverse-prompt"] = str(words[0])
        elif name == "stop":
            found.notes.append(
                "a shelf takes one stop word, and not Ollama's list. The model's own end token stops it."
            )
        else:
            found.notes.append(f"Ollama's parameter {name} has no counterpart.")
