"""Put a host's instances back as they were before the last change, and say how the inventory can follow."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Optional, TypedDict, cast

from .._cooling.state import resting_now
from .._core.errors import FleetError
from .._deployed.last_change import LastChange
from .._deployed.observe import observe
from .._deployed.pauses import read_pauses
from .._deployed.record import Deployed
from .._deployed.services import Services
from .._llama.options import Task
from .._model.facts import Card
from .._remote.borrowing import ask_workers
from .._serving.assess import Assessment
from .._serving.compare import compare

Stored = Mapping[str, Optional[Deployed]]


class ToStay(TypedDict):
    variables: dict[str, object]  # None for one to delete
    instances: dict[str, object]  # likewise
    remarks: list[str]


def assess_rollback(
    services: Services, last: LastChange, keys: Mapping[str, str], host_cards: Sequence[Card] = ()
) -> Assessment:
    """Work out the changes that undo the last one. `keys` are the inventory's, with the shared one under no name."""
    found = {name: seen for name, seen in observe(services).items() if name in last.before}
    wanted = {}
    for name, old in last.before.items():
        if not old:
            continue
        if gone := [path for path in (old.settings.binary, *old.launch.files) if not Path(path).exists()]:
            raise FleetError(
                f"'{name}' cannot go back, since {gone[0]} has been deleted. Nothing was changed. Put its earlier "
                "settings into the inventory, and run `make up`."
            )
        # It keeps the key that it has now, which the gateway and the clients use.
        now = found[name].deployed if name in found else None
        key = (now and now.api_key) or (old.launch.api_key_file and (keys.get(name) or keys.get(""))) or None
        if old.launch.api_key_file and not key:
            raise FleetError(
                f"'{name}' had an API key, and none is kept. Nothing was changed. Set llama_server_api_key."
            )
        key_file = str(services.layout.key_file(name)) if key else None
        wanted[name] = replace(old, api_key=key, launch=replace(old.launch, api_key_file=key_file))
    cards = {name: goal.launch.cards for name, goal in wanted.items()}
    if hot := resting_now(cards):
        raise FleetError(f"The cooling governor holds '{hot[0]}'. Nothing was changed. Try again when it is cool.")
    paused = read_pauses(services.layout).among(cards)
    changes = compare(wanted, found, paused)
    for name in (name for name in changes if name in wanted and wanted[name].remote):
        try:
            ask_workers(name, wanted[name], services.python)
        except FleetError as error:
            raise FleetError(
                f"'{name}' cannot go back without the workers that it had. Nothing was changed. If remote_cards has "
                f"changed, put its earlier value into the inventory, and run `make up`.\n{error}"
            ) from None
    reason = f"it goes back to how it was before {last.run}"
    changes = {name: replace(one, reason=reason) for name, one in changes.items()}
    return Assessment(found, wanted, changes, [], paused, cards=host_cards)


def as_inventory(name: str, stored: Deployed) -> dict[str, object]:
    """Describe a stored instance in the inventory's words, as far as a gateway reads them."""

    def entry(own_name: str, model: Deployed, written: object) -> dict[str, object]:
        settings = model.settings
        has_alias = settings.alias != own_name or (isinstance(written, Mapping) and "alias" in written)
        options = {
            "embeddings": settings.task is Task.EMBED,
            "rerank": settings.task is Task.RERANK,
            "metrics": "--metrics" in model.launch.argv,
        }
        return {"alias": settings.alias if has_alias else None, "parallel": settings.slots, "options": options}

    launch, written = stored.launch, cast("Mapping[str, object]", stored.as_written.get("models") or {})
    own = entry(name, stored, stored.as_written)
    listener = {"api-prefix": stored.settings.prefix, "ssl-cert-file": stored.settings.tls}
    return {
        **own,
        "host": launch.host,
        "port": launch.port,
        "status_port": launch.status_port,
        "options": {**cast("Mapping[str, object]", own["options"]), **listener},
        "models": {key: entry(key, model, written.get(key)) for key, model in stored.shelved.items()} or None,
        "has_key": bool(stored.api_key),
    }


def how_to_stay(before: Stored, now: Stored) -> ToStay:
    """Say how the inventory has to change, so that the next run does not undo the rollback."""
    stay = ToStay(variables={}, instances={}, remarks=[])
    for name, old in before.items():
        new = now.get(name)
        if not old:
            stay["instances"][name] = None
            continue
        if old.as_written and old.as_written != (new.as_written if new else None):
            stay["instances"][name] = old.as_written
        elif not new or old.launch.argv[1:] != new.launch.argv[1:] or old.launch.environment != new.launch.environment:
            stay["remarks"].append(f"Give '{name}' the settings that make: {shlex.join(old.launch.argv[1:])}")
        if new and old.settings.binary != new.settings.binary and old.named_build == new.named_build:
            names = (old.inventory.keys() | new.inventory.keys()) - {"instance"} if old.inventory else set()
            differing = {
                key: old.inventory.get(key) for key in names if old.inventory.get(key) != new.inventory.get(key)
            }
            stay["variables"].update(differing or {"llama_server_binary": old.settings.binary})
    return stay
