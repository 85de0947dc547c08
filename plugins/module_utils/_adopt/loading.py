"""Tell whether llama.cpp can load a stored model, and what the model is for."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from .._core.errors import FleetError
from .._core.process import run
from .._host.system import clean_environment
from .._llama.options import POOLED
from .._models.gguf import Header, read_header, require_whole
from .._models.readable import opening_commands
from .._models.spec import parts_of
from .found import Found

_INSTEAD = "Take the same model from Hugging Face, with `make add`."
# Ollama's own names, for files that only its own engine reads.
_OLLAMAS_ARCHITECTURES = ("gptoss", "mllama", "qwen25vl", "glm4moelite", "deepseekocr")
_CONTEXT = 8192


def examine(found: Found, server: Path) -> None:
    """Note why a model cannot be served, or else the flags that its header calls for."""
    parts = [Path(part) for part in parts_of(str(found.flags["model"]))]
    try:
        for file in (*parts, *([Path(str(found.flags["mmproj"]))] if "mmproj" in found.flags else [])):
            require_whole(file)
        header = read_header(parts[0])
    except (FleetError, OSError) as error:
        found.fault = str(error)
        return
    trial = server.with_name("llama-fit-params")
    found.fault = _fault_in(header) or (_refusal(trial, parts[0]) if trial.is_file() else "")
    found.dense_mib = 0 if header.number("expert_count") else sum(part.stat().st_size for part in parts) >> 20
    # Left to itself, llama-server takes the longest context, whose cache may be far larger than the model.
    if longest := header.number("context_length"):
        found.flags.setdefault("ctx-size", str(min(longest, _CONTEXT)))
    if task := POOLED.get(header.number("pooling_type")):
        found.flags.update(task)
    elif "tokenizer.chat_template" not in header.fields:
        found.notes.append(
            "its file has no chat template, so it gets ChatML. Set options.chat-template if that is wrong."
        )


def _fault_in(header: Header) -> str:
    if header.architecture in _OLLAMAS_ARCHITECTURES:
        return f"llama.cpp cannot load Ollama's architecture '{header.architecture}'. {_INSTEAD}"
    if "tokenizer.ggml.model" not in header.fields:
        return "it has no vocabulary, so it is no language model."
    if any(re.match(r"(v|a|mm)\.", name) for name in header.tensors):
        return f"llama.cpp cannot load it, since Ollama has put the projector into the model's file. {_INSTEAD}"
    return ""


def _refusal(trial: Path, model: Path) -> str:
    """Have llama.cpp lay the model out without reading its weights, as a user who can open the file."""
    user = "nobody"
    if opening_commands([model]):
        with contextlib.suppress(KeyError):  # a container's user has no name here
            user = model.owner()
    words = [str(trial), "--model", str(model), "--device", "none", "--ctx-size", "512", "--fit-print", "on"]
    output = run(words, 60, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user=user).output
    said = re.search(r"error loading model: (.*)", output)
    is_unread = "failed to open" in output
    return (
        f"the host's llama.cpp cannot load it ({said[1].strip()[:200]}). {_INSTEAD}" if said and not is_unread else ""
    )
