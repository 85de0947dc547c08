"""Put text into HAProxy's configuration so that it stays text."""

from __future__ import annotations

import json
import re

from .._core.files import fingerprint


def quote(text: str) -> str:
    """One word. Between double quotes HAProxy reads \\xNN as a byte, and never reads that byte again."""
    plain = re.compile(rb"[\w /.,:;{}\[\]()=@+-]")
    data = text.encode()
    return '"' + "".join(chr(byte) if plain.match(data, at) else f"\\x{byte:02x}" for at, byte in enumerate(data)) + '"'


def as_hex(text: str) -> str:
    """What the `hex` converter makes of it. A pattern in this form cannot be mistaken for a flag."""
    return text.encode().hex().upper()


def identifier(text: str, *identity: object) -> str:
    """A name that reads well in the log, and changes exactly when the text or the identity does."""
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '_', text)[:40]}-{fingerprint([text, *identity])[:8]}"


def json_reply(status: int, body: object) -> str:
    text = json.dumps(body, separators=(",", ":"))
    # Strong quotes keep the JSON readable. They cannot hold a quote of their own kind, but JSON can do without.
    return f"status {status} content-type application/json string '" + text.replace("'", "\\u0027") + "'"


def error_reply(status: int, code: str, message: str) -> str:
    """An error in the shape that OpenAI's clients read."""
    kinds = {401: "authentication_error", 429: "rate_limit_error"}
    kind = "server_error" if status >= 500 else kinds.get(status, "invalid_request_error")
    return json_reply(status, {"error": {"message": message, "type": kind, "param": None, "code": code}})
