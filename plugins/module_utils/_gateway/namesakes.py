"""Keep unlike models apart that have one name only because their entries in the inventory do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._core import records
from .._instances.endpoints import VARIABLE
from .._model.server import label_of
from .._models.identity import Identity, are_alike, describe
from .layout import MODELS, GatewayLayout
from .plan import Plan
from .replicas import Replica

Identities = Mapping[str, Mapping[str, Identity]]  # by host, and by the model's label there


def read_identities(layout: GatewayLayout) -> Identities:
    """Return what the hosts last reported, which holds for those that a run leaves out."""
    hosts = (records.GATEWAY_MODELS.read(layout.config / MODELS) or {}).get("hosts")
    return (
        {host: theirs for host, theirs in hosts.items() if isinstance(theirs, dict)} if isinstance(hosts, dict) else {}
    )


def without_namesakes(plan: Plan, loaded: Sequence[Replica], earlier: Identities, now: Identities) -> tuple[Plan, str]:
    """Leave out each model that differs from the one that has had its name. Return the plan, and any error."""

    def identity(replica: Replica, known: Identities = now) -> Identity | None:
        found = known.get(replica.host, {}).get(label_of(replica.name, replica.shelved))
        # Ansible hides any text in a module's result that equals an API key.
        is_whole = isinstance(found, dict) and found.keys() == Identity.__annotations__.keys()
        return found if is_whole and "********" not in str(found) else None

    served = {(one.label, one.shelved) for one in loaded}

    def is_newcomer(replica: Replica) -> bool:
        return (replica.label, replica.shelved) not in served or identity(replica, earlier) != identity(replica)

    holders: dict[str, tuple[Replica, Identity]] = {}
    refused, errors = [], []
    for replica in sorted((one for one in plan.replicas if not one.has_alias), key=is_newcomer):
        if not (own := identity(replica)):
            continue
        holder, theirs = holders.setdefault(replica.own_name, (replica, own))
        if not are_alike(own, theirs):
            refused.append(replica)
            errors.append(
                f"{VARIABLE}: '{replica.own_name}' is {describe(theirs)} on {holder.host}, but {describe(own)} on "
                f"{replica.host}. The gateway leaves the second out, since it would mix their requests. Rename one, or "
                f"give both the same model in one run. If you mean them to share requests, write alias: "
                f"{replica.own_name} for one."
            )
    return replace(plan, replicas=[one for one in plan.replicas if one not in refused]), "\n".join(errors)
