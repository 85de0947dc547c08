"""What can be found wrong on the gateway's host before anything changes."""

from __future__ import annotations

import re
import ssl
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .._core.errors import FleetError
from .._core.files import read_text, write_atomically
from .._core.process import last_lines, run
from .._host.haproxy import require_recent
from .config import render
from .layout import AUTHORITY, CERTIFICATE, CONFIG, GatewayLayout
from .plan import Plan
from .settings import GatewaySettings


def certificates(settings: GatewaySettings) -> dict[str, str]:
    """The files that HAProxy needs for TLS, from the owner's."""
    files = {}
    if settings.tls_certificate:
        parts = [_pem(settings.tls_certificate, "llama_gateway_tls_certificate")]
        parts += [_pem(settings.tls_key, "llama_gateway_tls_key")] if settings.tls_key else []
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_certificate, settings.tls_key, "")
        except ssl.SSLError:
            raise FleetError(
                "llama_gateway_tls_key must be the private key of llama_gateway_tls_certificate, with no passphrase. "
                "Leave it out only if the certificate's file holds the key too."
            ) from None
        files[CERTIFICATE] = "".join(dict.fromkeys(parts))
    if settings.replica_ca:
        files[AUTHORITY] = _pem(settings.replica_ca, "llama_gateway_replica_ca")
    return files


def _pem(path: str, where: str) -> str:
    text = read_text(Path(path)) if Path(path).is_file() else None
    if not text or "-----BEGIN " not in text:
        raise FleetError(f"{where}: {path} is not a PEM file on the gateway's host. Put it there first.")
    return f"{text}\n"


def check_config(haproxy: str, plan: Plan, layout: GatewayLayout, files: Mapping[str, str]) -> None:
    """Let HAProxy read everything, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        trial = replace(layout, config=Path(folder))
        for name, text in {**files, CONFIG: render(plan, trial)}.items():
            write_atomically(trial.config / name, text, 0o600)
        result = run([haproxy, "-c", "-f", trial.config / CONFIG], 60)
    if result.ok:
        return
    require_recent(haproxy, "The gateway")
    if lacking := re.findall(r"(?<=\s)-(LUA|PROMEX)\b", run([haproxy, "-vv"], 60).output):
        raise FleetError(f"{haproxy} was built without {' and '.join(lacking)}. Install the distribution's HAProxy.")
    raise FleetError(f"HAProxy refuses the new configuration, so nothing was changed:\n{last_lines(result.output)}")
