"""Check the port that the inventory gives the gateway, or choose one."""

from __future__ import annotations

from .._core.errors import FleetError
from .._core.network import is_taken
from .control import RunningGateway, last_configured
from .layout import GatewayLayout
from .plan import Plan
from .settings import GatewaySettings

# These end below the instances' usual ports.
_CHOICES = range(8000, 8080)


def check_port(settings: GatewaySettings, ours: RunningGateway | None) -> None:
    """HAProxy would share a port with another HAProxy without a word, and get half of its requests."""
    if _is_taken(settings.host, settings.port) and not (ours and ours.port == settings.port):
        raise FleetError(f"llama_gateway_port: another program listens on {settings.port}. Choose another port.")


def choose_port(plan: Plan, layout: GatewayLayout, ours: RunningGateway | None) -> int:
    """Keep the port that clients know, unless another program has taken it while the gateway was stopped."""
    if ours:
        return ours.port
    earlier = last_configured(layout)
    # An instance that is paused does not listen, and will again.
    promised = {port for replica in plan.replicas for port in (replica.port, replica.status_port)}
    for port in [earlier.port, *_CHOICES] if earlier else _CHOICES:
        if port not in promised and not _is_taken(plan.settings.host, port):
            return port
    raise FleetError(f"llama_gateway_port: no port from {_CHOICES[0]} to {_CHOICES[-1]} is free. Give a number.")


def _is_taken(host: str, port: int) -> bool:
    try:
        return is_taken(host, port)
    except OSError as error:
        raise FleetError(
            f"llama_gateway_host: cannot listen on {host}: {error.strerror}. "
            "Give one of this host's addresses, or 0.0.0.0."
        ) from None
