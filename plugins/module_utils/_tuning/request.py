"""Read the llama_tune role's variables, and pick the instances to tune. No I/O."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .._core.errors import FleetError
from .._core.inputs import as_bool, as_duration, as_int, as_list, as_tokens, suggestion
from .._llama.options import generates, of_model, shares_context
from .._model.server import Server
from .choice import MOST_TOKENS

_SHORTEST, _LONGEST = 10, 86400
# A smaller budget without a unit is far more likely to mean minutes.
_BARE_SECONDS = 60


@dataclass(frozen=True)
class TuningRequest:
    names: Sequence[str]  # of the host's instances that are to be tuned
    prompt_tokens: int
    output_tokens: int
    budget: int
    cool_celsius: int | None
    force: bool
    clients: int = 1
    sweep: str = "off"
    speed_loss: int = 5  # in percent
    ngrams: bool = False


def read_names(value: object, known: Collection[str] | None) -> list[str]:
    """`known` has the instances of every host in the play, since each may run only some of them."""
    names = [name for entry in as_list(value) for name in re.split(r"[,\s]+", str(entry)) if name]
    if names == ["all"] and "all" not in (known or ()):
        return []
    for name in names:
        if known is not None and name not in known:
            raise FleetError(
                f"llama_tune_instances: no host of this run has an instance '{name}'.{suggestion(name, known)} "
                f"There are: {', '.join(sorted(known)) or 'none'}."
            )
    return names


def _read_goal(value: object) -> str:
    # YAML reads an unquoted off as false.
    if (goal := "off" if value is False else str(value).strip().lower()) not in ("off", "speed", "efficiency"):
        raise FleetError(f"llama_tune_sweep must be off, speed or efficiency, not '{value}'.")
    return goal


def read_request(given: Mapping[str, object], servers: Sequence[Server], names: Collection[str]) -> TuningRequest:
    chosen = [
        one
        for server in servers
        for one in server.members
        if one.label in names or (generates(one.model) and not one.lenders and (one.name in names or not names))
    ]
    cool = given["cool_celsius"]
    request = TuningRequest(
        names=[server.label for server in chosen],
        prompt_tokens=as_tokens(given["prompt_tokens"], "llama_tune_prompt_tokens", 1, MOST_TOKENS),
        output_tokens=as_tokens(given["output_tokens"], "llama_tune_output_tokens", 1, MOST_TOKENS),
        budget=as_duration(given["budget"], "llama_tune_budget", _SHORTEST, _LONGEST, _BARE_SECONDS),
        cool_celsius=None if cool in ("auto", None) else as_int(cool, "llama_tune_cool_celsius", 20, 100),
        force=as_bool(given["force"], "llama_tune_force"),
        clients=as_int(given.get("clients", 1), "llama_tune_clients", 1, 256),
        sweep=_read_goal(given.get("sweep", "off")),
        speed_loss=as_int(str(given.get("speed_loss", 5)).strip(" %"), "llama_tune_speed_loss, in percent,", 0, 90),
        ngrams=as_bool(given.get("ngrams", False), "llama_tune_ngrams"),
    )
    for server in chosen:
        _check(server, request.prompt_tokens + request.output_tokens)
    return request


def _check(server: Server, tokens: int) -> None:
    if server.lenders:
        raise FleetError(
            f"llama_tune_instances: '{server.name}' has remote_cards, and tuning measures one host. Leave it out."
        )
    if not generates(server.model):
        raise FleetError(
            f"llama_tune_instances: '{server.label}' writes no replies, and its micro-batch limits the "
            "length of its inputs, so it is not tuned. Leave it out."
        )
    options, where = of_model(server.model), server.where
    context, slots = (int(text) if (text := options.get(key, "")).isdigit() else 0 for key in ("ctx-size", "parallel"))
    if context and tokens > (room := context // (1 if shares_context(server.model) else slots or 1)):
        raise FleetError(
            f"llama_tune_prompt_tokens and llama_tune_output_tokens come to {tokens}, and {where} has room for "
            f"{room} in a request. Lower them, raise its context, or name other instances in llama_tune_instances."
        )
