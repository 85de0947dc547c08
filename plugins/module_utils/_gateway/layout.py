"""The gateway's files on its host."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

CONFIG = "haproxy.cfg"
# Secrets have files of their own, so that neither a diff nor HAProxy's complaint about a line can show one.
CLIENTS, KEYS, CERTIFICATE = "clients.acl", "replicas.map", "tls.pem"
SECRETS = (CLIENTS, KEYS, CERTIFICATE)
AUTHORITY, ADDRESSES, REPLICAS, MODELS = "replica-ca.pem", "addresses.json", "replicas.json", "models.json"
CATALOG, SCRAPE_CONFIG = "fleet.lua", "prometheus.yml"
# Prometheus follows these by itself.
SERVER_TARGETS, GOVERNOR_TARGETS = "prometheus-servers.json", "prometheus-governors.json"
PUBLIC = (SCRAPE_CONFIG, SERVER_TARGETS, GOVERNOR_TARGETS)
# The role's files, which are copied as they are.
SAVER, STARTER = "save_state.py", "small_pages.py"
SCRIPTS = (
    SAVER, STARTER, "routing.lua", "request_body.lua", "json_reader.lua", "conversation.lua", "failures.lua",
    "shelves.lua", "watch.lua", "waiting.lua", "balancing.lua", "renaming.lua", "overview.lua",
)  # fmt: skip
# Likewise, from its folder `page`.
PAGE = "index.html"
PAGE_FILES = (PAGE, "style.css", "icon.svg", "main.js", "api.js", "dom.js", "models.js", "trial.js", "clients.js")
FILES = (*SECRETS, AUTHORITY, ADDRESSES, REPLICAS, *SCRIPTS, *PAGE_FILES, CATALOG, *PUBLIC, CONFIG)


@dataclass(frozen=True)
class GatewayLayout:
    config: Path
    run: Path
    log: Path  # only without systemd
    lock: Path
    user: str  # the workers'. HAProxy's master process reads the files and binds the ports as root
    unit: Path | None = None  # None keeps systemd out of it

    @property
    def socket(self) -> Path:
        return self.run / "admin.sock"

    @property
    def state(self) -> Path:
        return self.run / "servers.state"
