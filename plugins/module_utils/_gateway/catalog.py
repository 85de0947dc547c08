"""The models and their pools, as a Lua table for routing.lua. No I/O."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .._llama.options import Task
from .pools import Pool, context_variable, server_id
from .replicas import Replica

_KINDS = {Task.GENERATE.value: "chat", Task.EMBED.value: "embedding", Task.RERANK.value: "rerank"}


def catalog(pools: Sequence[Pool], default_model: str | None) -> str:
    by_model = {model: pool for pool in pools for model in pool.models}
    names = sorted(by_model)
    return "\n".join(
        [
            "-- Managed by Ansible (gpufleet.lab.llama_gateway).",
            "return {",
            f"  default = {_text(default_model or '')},",
            f"  names = {{{', '.join(map(_text, names))}}},",
            "  models = {",
            *(f"    [{_text(name)}] = {_model(name, by_model[name])}," for name in names),
            "  },",
            "  shelved = {",
            *(f"    {_place(pool, replica)}," for pool in pools for replica in pool.replicas if replica.shelved),
            "  },",
            "}\n",
        ]
    )


def _model(name: str, pool: Pool) -> str:
    kind = next((_KINDS[replica.task] for replica in pool.replicas if replica.task), None)
    entry = json.dumps({"id": name, "object": "model", "created": 0, "owned_by": "gpufleet", "kind": kind})
    contexts = ", ".join(_text(context_variable(replica)) for replica in pool.replicas)
    return f"{{pool = {_text(pool.name)}, contexts = {{{contexts}}}, entry = {_text(entry)}}}"


def _place(pool: Pool, replica: Replica) -> str:
    texts = {"pool": pool.name, "server": pool.member(replica), "model": replica.shelved}
    numbers = {"id": server_id(replica), "slots": replica.slots, "max_loaded": replica.max_loaded}
    values = {**{key: _text(text) for key, text in texts.items()}, **numbers}
    return f"{{{', '.join(f'{key} = {value}' for key, value in values.items())}}}"


def _text(text: str) -> str:
    """Lua reads \\", \\\\ and UTF-8 as JSON does, and names hold no control characters."""
    return json.dumps(text, ensure_ascii=False)
