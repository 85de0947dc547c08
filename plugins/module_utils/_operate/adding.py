"""The host's side of adding a model: see where it would fit, ask it, and clear up after one that failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .._core import records
from .._core.errors import FleetError
from .._deployed.children import read_children
from .._deployed.configure import read_flags
from .._deployed.layout import Layout
from .._deployed.measurements import read_measurements, store_measurements
from .._deployed.pauses import paused_now, read_pauses
from .._deployed.services import Services
from .._gpu.smi import read_cards
from .._llama.answer import read_answer
from .._llama.client import example_request
from .._llama.memory import SMALLEST_CONTEXT, together
from .._llama.options import POOLED, Task
from .._model.facts import Card
from .._model.model import Model
from .._model.server import START_SECONDS
from .._models.hub import Hub
from .._models.names import read_name
from .._models.resolving import RECORD, recorded_names
from .._models.spec import parts_of, read_model
from .._placement.best_fit import FAIR_CONTEXT, GOOD_CONTEXT, LONGEST_CONTEXT, ShelfChoice, pinned_name, worth_trying
from .._placement.held_memory import held_memory
from .._placement.memory_needs import needs_of
from .._placement.quantisations import Fitting, Weights, weights_of
from .._placement.surroundings import PINNABLE_SHARE, lacking_for
from .._serving.proof import explain_failure
from .._serving.shelf_proof import ShelfTests, prove_shelved, unproven
from .storage import Storage

_WHERE = "gpufleet_add"
_BRIEFLY = {"temperature": 0, "max_tokens": 32}


class Earlier(TypedDict):
    """What a host had before the attempt, and a run would not bring back."""

    files: list[str]  # in the models' folder
    names: list[str]  # that were on record
    last_change: Mapping[str, object] | None


class Reply(TypedDict):
    text: str
    tokens_per_second: float | None


@dataclass(frozen=True)
class Vacancies:
    binary: Path
    layout: Layout
    cards: Sequence[Card]
    shelves: Mapping[str, Sequence[str]]  # each with the UUIDs of the cards that it may use
    user: str = "nobody"  # the service may have none yet

    def for_model(self, text: str, hub: Hub) -> list[ShelfChoice]:
        """Return each way in which the model fits on a shelf, beside the other instances and programs."""
        fittings = dict(self._fittings())
        if not fittings:
            raise FleetError("its shelf or its cards are paused. Run `make resume`.")
        choices, why = [], "it does not fit beside the other instances. `make fit` says what it needs."
        for weights in weights_of(text, _WHERE, hub, worth_trying):
            known = _described(text, weights)
            longest = FAIR_CONTEXT if known["options"] else LONGEST_CONTEXT
            for shelf, fitting in fittings.items():
                found = fitting.judge(weights)
                why = found["unknown"] or why
                choices += [
                    ShelfChoice(
                        **known,
                        shelf=shelf,
                        fit={**fit, "context": min(fit["context"], longest)},
                        has_experts_in_ram=bool(found["spill"]),
                    )
                    for fit in found["fits"]
                ]
        if not choices:
            raise FleetError(why)
        return choices

    def _fittings(self) -> Iterator[tuple[str, Fitting]]:
        stored, pauses = self.layout.read_all(), read_pauses(self.layout)
        serving = {uuid for one in stored.values() for uuid in one.launch.cards}
        held = held_memory(read_cards(30) if self.cards else [], self.layout.is_ours, serving, {})
        needed = {
            name: together([needs_of(one, self.cards, self.user, False) or {} for one in other.members.values()], 1)
            for name, other in stored.items()
            if other.launch.cards and self.shelves.keys() - {name}
        }
        lacking = lacking_for(Model("", {}), read_flags(self.binary, self.user)) if self.cards else []
        for shelf, uuids in self.shelves.items():
            if pauses.end_of(shelf, stored[shelf].launch.cards if shelf in stored else uuids):
                continue
            taken = sum((Counter(mib) for name, mib in needed.items() if name != shelf), Counter(held))
            left: list[Card] = [
                {**card, "memory_mib": (card["memory_mib"] or 0) - taken[str(card["uuid"])]}
                for card in self.cards
                if card["uuid"] in uuids
            ]
            longest = LONGEST_CONTEXT if left else GOOD_CONTEXT
            yield shelf, Fitting(self.binary, left, self.user, (), lacking, longest, PINNABLE_SHARE)


class _Described(TypedDict):
    model: str
    label: str
    size: int
    trained_context: int
    options: dict[str, object]


def _described(text: str, weights: Weights) -> _Described:
    header, variant = weights.header, weights.variant
    if header.architecture == "clip":
        raise FleetError(f"{text} is a projector. Add its model, and then give that entry the key mmproj.")
    return _Described(
        model=text if text.startswith(("/", "~")) else pinned_name(text, read_name(text, _WHERE), variant),
        label=variant.label,
        size=variant.size,
        trained_context=header.number("context_length") or SMALLEST_CONTEXT,
        options=POOLED.get(header.number("pooling_type"), {}),
    )


def ask_added(services: Services, name: str, key: str) -> Reply:
    """Have a model of a shelf answer. Unlike a run, this loads it also where that unloads another."""
    layout = services.layout
    if until := paused_now(layout).get(name):
        raise FleetError(f"'{name}' is paused {until}. Run `make resume`, and add the model again.")
    goal, process = layout.read_all().get(name), layout.running(name)
    if not (goal and process and key in goal.shelved):
        raise FleetError(f"'{name}' does not serve {key}. `make status` says what the host waits for.")
    tests = ShelfTests([key] if key in unproven(layout, name, goal) else [])
    if faults := prove_shelved(services, name, goal, process.pid, START_SECONDS, tests):
        raise FleetError(faults[key])
    path, body = example_request(task := goal.shelved[key].settings.task, key)
    # A model that thinks first would spend the whole short reply on that.
    body |= {"chat_template_kwargs": {"enable_thinking": False}, **_BRIEFLY} if task is Task.GENERATE else {}
    status, text = goal.client.request(path, body, 2 * START_SECONDS)
    if status != 200:
        fault = FleetError(f"a request gave {status or 'no answer'}: {text[:300]}")
        raise explain_failure(f"{name}.models.{key}", fault, services.of(name))
    known, child = read_measurements(layout, name, goal), (read_children(goal) or {}).get(key)
    if child and key in known:
        # Otherwise a later run would take this request for a client's, and spare the model.
        store_measurements(layout, name, {**known, key: {**known[key], "work": child.client.last_work()}})
    return Reply(text=read_answer(text).text, tokens_per_second=known[key]["speed"] if key in known else None)


def read_earlier(layout: Layout, folder: Path) -> Earlier:
    last = records.LAST_CHANGE.read(layout.last_change_file)
    return Earlier(files=[*map(str, folder.rglob("*"))], names=[*recorded_names(folder)], last_change=last)


def clear_up(layout: Layout, folder: Path, earlier: Earlier, model: str) -> list[str]:
    """Remove what was downloaded for a model that has gone again, and return those files."""
    storage, names = Storage(folder, layout, {}, ()), recorded_names(folder)
    meaning = names.get(model) or {"file": {}, "projector": None}
    files = [read_model(file, _WHERE, str(folder)).path for file in (meaning["file"], meaning["projector"]) if file]
    with storage.at_rest(is_removing=True):
        due = [item for item in storage.models() if item.removable and _is_new(item.path, files, earlier["files"])]
        for item in due:
            storage.remove(item)
        if model in names and model not in earlier["names"]:
            records.MODEL_NAMES.write(folder / RECORD, {"names": {key: names[key] for key in names.keys() - {model}}})
        # A rollback would otherwise bring the failed model back.
        if earlier["last_change"]:
            records.LAST_CHANGE.write(layout.last_change_file, earlier["last_change"], 0o600)
        else:
            layout.last_change_file.unlink(missing_ok=True)
    return [item.path for item in due]


def _is_new(path: str, firsts: Collection[str], before: Collection[str]) -> bool:
    return parts_of(path)[0] in firsts and path not in before
