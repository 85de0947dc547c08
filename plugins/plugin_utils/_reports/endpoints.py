"""Where the instances and the gateway answer, for someone at the controller."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping

from ...module_utils._core.network import host_and_port, reachable_here
from ...module_utils._gateway.plan import Plan
from ...module_utils._gateway.report import Summary
from ...module_utils._instances.inventory import Wanted
from ...module_utils._llama.options import Task, generates, task_of
from ...module_utils._model.server import Endpoint
from ...module_utils._serving.proof import Proof
from .access import Access

# Of a host with more instances, only the first is shown in full.
_IN_FULL = 3


class Instance(Proof):
    endpoint: str
    curl: str


def with_addresses(proofs: Mapping[str, Proof], wanted: Wanted, access: Access) -> dict[str, Instance]:
    instances = {}
    for server in (server for server in wanted.servers if server.name in proofs):
        keys = [wanted.api_keys[server.name]] if server.name in wanted.api_keys else []
        first = min((one.model for one in server.members), key=lambda model: not generates(model))
        curl = access.curl(server.endpoint, task_of(first.options), first.names[0], keys)
        instances[server.name] = Instance(**proofs[server.name], endpoint=access.url(server.endpoint), curl=curl)
    return instances


def _place(title: str, host: str, endpoint: Endpoint, access: Access) -> str:
    return f"{title} on {host}: {access.url(endpoint)}{'' if access.is_direct(endpoint) else f', from {host} alone'}"


def instance_lines(host: str, instances: Mapping[str, Instance], wanted: Wanted, access: Access) -> Iterator[str]:
    for index, server in enumerate(server for server in wanted.servers if server.name in instances):
        instance = instances[server.name]
        yield _place(server.name, host, server.endpoint, access)
        if not index or len(instances) <= _IN_FULL:
            does = (
                f"loads on demand: {', '.join(server.shelf.models)}"
                if server.shelf
                else f"answers: {instance['answer']}"
            )
            yield f"  runs on {instance['runs_on']}, and {does}"
            yield f"  {instance['curl']}"


def listener_of(plan: Plan) -> Endpoint:
    return Endpoint(plan.settings.host, plan.settings.port, 0, bool(plan.settings.tls_certificate))


def gateway_lines(host: str, plan: Plan, seen: Summary, keys: list[str], access: Access) -> Iterator[str]:
    yield _place("The gateway", host, listener_of(plan), access)
    yield f"  serves {', '.join(seen['models']) or 'no model'}"
    states = {label: state for replicas in seen["models"].values() for label, state in replicas.items()}
    if absent := [f"{label} is {state}" for label, state in states.items() if state != "ready"]:
        yield f"  {', '.join(absent)}"
    ready = [replica for replica in plan.replicas if states.get(replica.label) == "ready"]
    if first := min(ready, key=lambda replica: replica.task != Task.GENERATE, default=None):
        yield f"  {access.curl(listener_of(plan), Task(first.task), first.models[0], keys)}"
    yield _page_line(listener_of(plan), access)


def _page_line(listener: Endpoint, access: Access) -> str:
    page = f"{listener.url(access.address)}/ in a browser to see the models and try them."
    if access.is_direct(listener):
        return f"Open {page}"
    if not access.ssh:
        return f"On that host, open {page}"
    place = host_and_port(reachable_here(listener.address), listener.port)
    tunnel = [access.ssh[0], "-N", "-L", f"{place}:{place}", *access.ssh[1:]]
    return f"While `{shlex.join(tunnel)}` runs, open {page}"
