"""Prove that the gateway answers, and say what it makes of each replica."""

from __future__ import annotations

import http.client
from typing import TypedDict

from .._core.errors import FleetError
from .._core.network import host_and_port, own_connection, reachable_here
from .control import OTHER_MODEL, RENEWAL, Seen, certificate_warning, servers, wait_for
from .layout import GatewayLayout
from .plan import Plan
from .pools import server_name
from .replicas import by_instance
from .settings import GatewaySettings

_UNRESOLVED = Seen("down", "its name does not resolve here", checked=True, hears_drains=False)


class Summary(TypedDict):
    endpoint: str
    port: int
    models: dict[str, dict[str, str]]  # for each, the states of its replicas


def report(plan: Plan, layout: GatewayLayout) -> tuple[Summary, list[str]]:
    """The summary, and warnings."""
    warnings = _prove(plan.settings)
    if ending := certificate_warning(layout):
        warnings.append(f"{ending} {RENEWAL}")
    states = _checked_states(plan, layout)
    models: dict[str, dict[str, str]] = {}
    for replica in by_instance(plan.replicas):
        seen = states.get(server_name(replica), _UNRESOLVED)
        for model in replica.models:
            models.setdefault(model, {})[replica.label] = seen.state
        if seen.state == "down" and seen.reason.endswith(" 401"):
            warnings.append(
                f"The gateway cannot use {replica.label}, which does not have the inventory's API key yet. "
                f"Run `make up` on {replica.host}."
            )
        elif seen.reason == OTHER_MODEL:
            warnings.append(f"The gateway cannot use {replica.label}: {seen.reason}. Run `make up` on {replica.host}.")
        elif seen.state == "down":
            warnings.append(
                f"The gateway cannot use {replica.label} at {replica.address or 'no address'}, port {replica.port}: "
                f"{seen.reason}. If it runs, check that host's firewall and its llama_gateway_replica_address."
            )
        elif not seen.hears_drains:
            warnings.append(
                f"The gateway cannot reach the status port of {replica.label}, so it will not hear of heat or "
                f"changes of model. Open port {replica.status_port} on that host, and run the llama_server role there."
            )
    return {"endpoint": endpoint(plan.settings), "port": plan.settings.port, "models": models}, warnings


def _checked_states(plan: Plan, layout: GatewayLayout) -> dict[str, Seen]:
    """A replica keeps its earlier state, or counts as ready, until enough checks have ended."""
    names = {server_name(replica) for replica in plan.replicas if replica.address}
    checked: dict[str, Seen] = {}

    def all_are_checked() -> bool:
        checked.update({name: seen for name, seen in servers(layout).items() if seen.checked})
        return names <= set(checked)

    return checked if wait_for(all_are_checked, 5) else {**servers(layout), **checked}


def endpoint(settings: GatewaySettings) -> str:
    scheme = "https" if settings.tls_certificate else "http"
    return f"{scheme}://{host_and_port(reachable_here(settings.host), settings.port)}/v1"


def _prove(settings: GatewaySettings) -> list[str]:
    connection = own_connection(reachable_here(settings.host), settings.port, bool(settings.tls_certificate), 10)
    try:
        connection.request("GET", "/health")
        connection.getresponse().read()
    except (OSError, http.client.HTTPException) as error:
        if "timed out" in str(error):
            return ["The gateway runs, but took no request for 10 s. Is llama_gateway_max_connections too low?"]
        raise FleetError(f"The gateway runs, but {endpoint(settings)} does not answer: {error}") from None
    finally:
        connection.close()
    return []
