"""Serve the page for browsers. Its files tell nothing of the lab, so only its list of models needs a key."""

from __future__ import annotations

from pathlib import PurePath

from .layout import PAGE, PAGE_FILES, GatewayLayout
from .syntax import quote

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    # With no policy to make such types, the browser refuses to parse any text as HTML.
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}
_MODELS = "METH_GET { path /page/models }"


def page_files(layout: GatewayLayout) -> list[str]:
    headers = " ".join(f'hdr {name} "{value}"' for name, value in _HEADERS.items())

    def serve(name: str) -> str:
        kind, file = f"{_TYPES[PurePath(name).suffix]}; charset=utf-8", str(layout.config / name)
        return f"http-request return status 200 content-type {quote(kind)} file {quote(file)} {headers}"

    return [
        # A client of the API that asks for / gets its error in JSON.
        f"{serve(PAGE)} hdr vary accept if METH_GET {{ path / }} {{ req.fhdr(accept) -i -m sub text/html }}",
        *(f"{serve(name)} if METH_GET {{ path /page/{name} }}" for name in PAGE_FILES if name != PAGE),
    ]


def page_models() -> list[str]:
    reply = "status 200 content-type application/json lf-string %[lua.overview] hdr cache-control no-store"
    # An open page asks every second.
    return [f"http-request set-log-level silent if {_MODELS}", f"http-request return {reply} if {_MODELS}"]
