"""The Prometheus configuration for the gateway, the servers behind it, and their hosts' governors. No I/O."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from .._core.network import host_and_port, reachable_here
from .backends import WAITING
from .layout import GOVERNOR_TARGETS, SCRAPE_CONFIG, SERVER_TARGETS, GatewayLayout
from .plan import Plan
from .pools import Pool
from .replicas import Replica

# Prometheus resolves this against the folder of its configuration. The gateway itself stores no client's key.
KEY_FILE = "gpufleet.key"


def metrics_path(replica: Replica) -> str:
    return f"/metrics/{replica.host}/{replica.name}{f'/{replica.shelved}' if replica.shelved else ''}"


def prometheus_files(plan: Plan, pools: Sequence[Pool], layout: GatewayLayout) -> dict[str, str]:
    """Return the configuration, as JSON, which is YAML too. Its targets are apart, so that a copy follows them."""
    settings = plan.settings
    gateway = host_and_port(reachable_here(settings.host), settings.port)
    access: dict[str, object] = {}
    if plan.client_digests:
        access["authorization"] = {"credentials_file": KEY_FILE}
    if settings.tls_certificate:
        # The target is this host's own address, for which no certificate is issued.
        access.update(scheme="https", tls_config={"insecure_skip_verify": True})
    servers = [
        _group(gateway, {"__metrics_path__": metrics_path(one), "instance": one.label, "model": one.models[0]})
        for one in plan.replicas
        if one.metrics and one.address
    ]
    governors = [_group(target, {"instance": host}) for host, target in sorted(plan.governors.items())]
    jobs: list[dict[str, object]] = [
        {
            "job_name": "gpufleet-gateway",
            **access,
            "params": {"scope": ["backend", "server"]},
            "static_configs": [_group(gateway, {})],
            "metric_relabel_configs": _by_model(pools),
        },
        {
            "job_name": "gpufleet-servers",
            **access,
            "file_sd_configs": [{"files": [str(layout.config / SERVER_TARGETS)]}],
        },
        {"job_name": "gpufleet-governors", "file_sd_configs": [{"files": [str(layout.config / GOVERNOR_TARGETS)]}]},
    ]
    config = {"scrape_configs": [{**job, "scrape_interval": "15s"} for job in jobs]}
    files = {SCRAPE_CONFIG: config, SERVER_TARGETS: servers, GOVERNOR_TARGETS: governors}
    return {name: json.dumps(content, indent=2) + "\n" for name, content in files.items()}


def _group(target: str, labels: Mapping[str, str]) -> dict[str, object]:
    return {"targets": [target], "labels": labels}


def _by_model(pools: Sequence[Pool]) -> list[dict[str, object]]:
    """Label each pool's figures with its model, and drop those of HAProxy's inner workings."""
    # A pool is called after its model, but with only some characters. So the first rule serves later models too.
    names = {r"([^:]+)-[0-9a-f]{8}": "$1"}
    names |= {
        re.escape(pool.name): pool.models[0].replace("$", "$$")
        for pool in pools
        if pool.models and pool.name.rpartition("-")[0] != pool.models[0]
    }
    naming: list[dict[str, object]] = [
        {"source_labels": ["proxy"], "regex": pattern, "target_label": "model", "replacement": name}
        for pattern, name in names.items()
    ]
    return [*naming, {"source_labels": ["model", "server"], "regex": f";.*|.*;{WAITING}", "action": "drop"}]
