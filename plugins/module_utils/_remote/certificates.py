"""The tunnel's keys. Each host is its own authority, so no key ever leaves it, and a renewal needs no other host."""

from __future__ import annotations

import secrets
import ssl
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .._core.files import read_text, write_atomically
from .._core.process import account, require, run

_DAY = 86400
_AUTHORITY_DAYS, VALID_DAYS, RENEW_DAYS = 36500, 730, 365
# So that a stolen key of a worker does not open its host's other loans.
_PURPOSES = {"head": "clientAuth", "worker": "serverAuth"}
_SETTINGS = """\
[ca]
default_ca = signer
[signer]
database = index
new_certs_dir = .
rand_serial = yes
serial = serial
default_md = sha256
policy = names
x509_extensions = extensions
[names]
commonName = supplied
[req]
distinguished_name = names
[extensions]
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid
"""


def _openssl(*words: str | Path, cwd: str = "/") -> str:
    return require(run(["openssl", *words], 60, cwd=cwd), f"openssl {words[0]}")


def _issue(name: str, days: int, extensions: str, authority: Path | None, beside: Path) -> str:
    """Return a new key with its certificate."""
    with tempfile.TemporaryDirectory(dir=beside) as work:
        Path(work, "index").touch()
        Path(work, "settings").write_text(_SETTINGS + extensions)
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
        _openssl("req", "-new", "-config", "settings", *key, "-subj", f"/CN={name}", "-out", "request", cwd=work)
        signer = (
            ["-cert", str(authority), "-keyfile", str(authority)] if authority else ["-selfsign", "-keyfile", "key"]
        )
        # From yesterday, since the other host's clock may be behind.
        life = ["-startdate", time.strftime("%y%m%d%H%M%SZ", time.gmtime(time.time() - _DAY)), "-days", str(days)]
        _openssl(
            "ca", "-batch", "-notext", "-config", "settings", *signer, *life, "-in", "request", "-out", "new", cwd=work
        )
        return Path(work, "key").read_text() + Path(work, "new").read_text()


def is_valid_for(file: Path, days: int) -> bool:
    """Say whether the file holds a key, and a certificate for that key which lasts that long."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(file)
    except OSError:
        return False
    return run(["openssl", "x509", "-noout", "-checkend", str(days * _DAY), "-in", file], 60).ok


@dataclass(frozen=True)
class Keys:
    folder: Path

    @property
    def _authority(self) -> Path:
        return self.folder / "authority.pem"

    def identity(self, end: str) -> Path:
        """Return the file with the key and the certificate of the host's heads, or of its workers."""
        return self.folder / f"{end}.pem"

    def authority(self) -> str:
        """Return the certificate for other hosts to trust, or nothing before there is one."""
        return "".join((read_text(self._authority) or "").partition("-----BEGIN CERTIFICATE-----")[1:])

    def why_due(self, end: str, user: str) -> str | None:
        file = self.identity(end)
        if not file.exists():
            return "it has none"
        signed = run(["openssl", "verify", "-no_check_time", "-CAfile", self._authority, file], 60).ok
        if not (signed and is_valid_for(self._authority, VALID_DAYS)):
            return "it is damaged"
        if (file.stat().st_mode & 0o7777, file.stat().st_gid) != (0o640, account(user).pw_gid):
            return "its file's permissions have changed"
        return None if is_valid_for(file, RENEW_DAYS) else f"it is damaged, or ends within {RENEW_DAYS} days"

    def renew(self, end: str, user: str, days: int = VALID_DAYS) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not is_valid_for(self._authority, VALID_DAYS):
            limits = "basicConstraints = critical,CA:true,pathlen:0\nkeyUsage = critical,keyCertSign\n"
            made = _issue(f"gpufleet host {secrets.token_hex(8)}", _AUTHORITY_DAYS, limits, None, self.folder)
            write_atomically(self._authority, made, 0o600)
        limits = f"basicConstraints = CA:false\nkeyUsage = digitalSignature\nextendedKeyUsage = {_PURPOSES[end]}\n"
        made = _issue(f"gpufleet {end}", days, limits, self._authority, self.folder)
        write_atomically(self.identity(end), made, 0o640, account(user).pw_gid)
