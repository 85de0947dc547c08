"""What clients see: keys, routes, the list of models, and the choice of a pool by the request's model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from .._core.network import is_loopback
from .backends import REPLICA_HOST, WAITING, direct_backend, private_bind, queue_is_full
from .layout import CERTIFICATE, CLIENTS, GatewayLayout
from .monitoring import metrics_path
from .page import page_files, page_models
from .plan import Plan
from .pools import Pool, connection_limit
from .routes import FORMS, GENERATING, LISTS, ROUTES
from .settings import GatewaySettings
from .syntax import as_hex, error_reply, json_reply, quote

_ADDRESSES = (r"[0-9.]+", r"\[[0-9a-f:.]+\]")
# Addresses, and names that nobody can register in the public DNS.
_LOCAL_NAMES = (
    *_ADDRESSES,
    r"[a-z0-9_-]+",
    r"[a-z0-9_.-]+[.](localhost|localdomain|local|lan|home|home[.]arpa|internal)",
)
_CHOOSING = ("http-request lua.choose", "use_backend %[var(txn.pool)]")


def frontend_section(plan: Plan, pools: Sequence[Pool], layout: GatewayLayout) -> list[str]:
    settings = plan.settings
    bind = f"bind {settings.host}:{settings.port}" + (" v4v6" if settings.host == "::" else "")
    if settings.tls_certificate:
        # HTTP/2 would let one connection hold a hundred bodies.
        bind += f" ssl crt {quote(str(layout.config / CERTIFICATE))} alpn http/1.1"
    models = sorted(model for pool in pools for model in pool.models)
    return [
        "frontend gateway",
        bind,
        f"maxconn {connection_limit(pools, settings)}",
        "backlog 1024",
        # No query string, where some clients put a key.
        "log-format '%ci %HM %HPO %ST %b/%s queued=%Tw total=%Ta retries=%rc end=%ts'",
        *_cors(settings.cors_origins),
        "acl health path /health /v1/health",
        "http-request set-log-level silent if METH_GET health",
        f"http-request return {json_reply(200, {'status': 'ok'})} if METH_GET health",
        *([] if plan.client_digests else _no_web_pages(settings)),
        *page_files(layout),
        *(_key_check(layout) if plan.client_digests else []),
        *page_models(),
        # The gateway has judged the caller, and a replica would judge these again by rules of its own.
        f"http-request set-header host {REPLICA_HOST}",
        "http-request del-header origin",
        "http-request del-header sec-fetch- -m beg",
        "http-request del-header authorization",
        "http-request del-header x-api-key",
        *_listing(models),
        *_metrics(pools),
        *_routes(),
        # For the waiting room, which gets a request as it was made ready for a replica.
        "http-request del-header x-gpufleet- -m beg",
        "http-request set-header x-gpufleet-path %[path]",
        "http-request set-header x-gpufleet-arrived %[date]",
        *_finding_the_model(models, settings.max_body_mib),
        # The clients of OpenAI and Anthropic count their own retries, and obey this header.
        "http-request set-var(txn.retried) bool(true) if { req.hdr_val(x-stainless-retry-count) gt 0 }",
        "http-after-response set-header x-should-retry false if { status 502 } { var(txn.retried) -m found }",
        *_CHOOSING,
    ]


def waiting_section(pools: Sequence[Pool], layout: GatewayLayout) -> list[str]:
    """Hold requests that no replica can take. A reload passes this socket on, so that they meet the new routes."""
    nobody = error_reply(503, "no_replica", "Every replica of this model is down, or did not return in time.")
    paused = error_reply(503, "model_paused", "This model is paused %[var(txn.until)].").replace(
        " string ", " lf-string "
    )
    return [
        f"listen {WAITING}",
        private_bind(WAITING, layout),
        "no log",
        "http-request set-path %[req.fhdr(x-gpufleet-path)]",
        "http-request del-header authorization",
        # One that only comes to have its name changed has yet to find a place in the queue.
        "http-request set-var(txn.has_waited) bool(true) unless { req.hdr(x-gpufleet-renamed) -m found }",
        "http-request del-header x-gpufleet-renamed",
        "http-request set-var(txn.expected) req.hdr_val(x-gpufleet-expected)",
        "http-request set-var(txn.arrived) req.hdr_val(x-gpufleet-arrived)",
        # With no limit, since a name that was written into the body has made it longer.
        *_finding_the_model(sorted(model for pool in pools for model in pool.models), None),
        "http-request lua.hold",
        "http-request set-header x-gpufleet-expected %[var(txn.expected)] if { var(txn.expected) -m found }",
        f"{queue_is_full('Too many')} if {{ var(txn.refusal) -m str full }}",
        f"http-request return {paused} hdr retry-after %[var(txn.retry)] hdr x-should-retry false "
        "if { var(txn.refusal) -m str paused }",
        f"http-request return {nobody} hdr retry-after 5 if {{ var(txn.refusal) -m found }}",
        *_CHOOSING,
    ]


def _cors(origins: Sequence[str]) -> list[str]:
    # llama-server lets every origin read its replies.
    lines = ["http-response del-header access-control- -m beg"]
    if not origins:
        return lines
    allowed = "if { var(txn.origin) -m found }"
    return [
        *lines,
        f"http-request set-var(txn.origin) req.fhdr(origin) if {{ req.fhdr(origin) -m str {' '.join(origins)} }}",
        # A browser sends its preflight request without the key.
        "http-request return status 204 hdr access-control-allow-methods 'GET, POST' hdr access-control-max-age 600 "
        f"hdr access-control-allow-headers %[req.fhdr(access-control-request-headers)] {allowed} METH_OPTIONS",
        f"http-after-response set-header access-control-allow-origin %[var(txn.origin)] {allowed}",
        f"http-after-response set-header access-control-expose-headers 'retry-after, x-should-retry' {allowed}",
        "http-after-response add-header vary origin",
    ]


def _no_web_pages(settings: GatewaySettings) -> list[str]:
    """Without a key, a browser would let any page send a request, and read the reply by pointing its own name here."""
    fix = "Give the gateway a key, or list the site in llama_gateway_cors_origins."
    foreign_page = error_reply(403, "foreign_origin", f"This web page may not use the gateway. {fix}")
    foreign_host = error_reply(403, "foreign_host", f"The gateway does not go by this host name. {fix}")
    listed = " !{ var(txn.origin) -m found }" * bool(settings.cors_origins)
    lines = [
        *_own_page(settings),
        f"http-request return {foreign_page} if {{ req.fhdr(origin) -m found }} !own_page{listed}",
    ]
    # Under TLS, the browser has checked the name against the certificate.
    if not settings.tls_certificate:
        sites = [re.escape(str(urlsplit(origin).hostname)) for origin in settings.cors_origins]
        own = f"{{ req.fhdr(host) -i -m reg '^({'|'.join([*_LOCAL_NAMES, *sites])})[.]?(:[0-9]+)?$' }}"
        lines.append(f"http-request return {foreign_host} if {{ req.fhdr(host) -m found }} !{own}")
    return lines


def _own_page(settings: GatewaySettings) -> list[str]:
    """Tell the requests of the gateway's own page, whose origin is the very address that they go to."""
    scheme = "https" if settings.tls_certificate else "http"
    # A neighbour on the LAN could claim a name such as desk.local, and point it at this loopback.
    is_private = is_loopback(settings.host) and not settings.tls_certificate
    names = f" if {{ req.fhdr(host) -i -m reg '^({'|'.join([*_ADDRESSES, 'localhost'])})(:[0-9]+)?$' }}" * is_private
    return [
        f"http-request set-var(txn.host) req.fhdr(host){names}",
        f"http-request set-var(txn.own_origin) str({scheme}://),concat(,txn.host) if {{ var(txn.host) -m found }}",
        "acl own_page req.fhdr(origin),strcmp(txn.own_origin) eq 0",
    ]


def _key_check(layout: GatewayLayout) -> list[str]:
    known = f"sha2(256),hex -m str -f {quote(str(layout.config / CLIENTS))}"
    refusal = error_reply(401, "invalid_api_key", "Send one of the gateway API keys, as Authorization: Bearer KEY.")
    return [
        f"acl keyed 'req.fhdr(authorization),regsub(\"^bearer +\",,i),'{known}",
        f"acl keyed req.fhdr(x-api-key),{known}",
        f"http-request return {refusal} hdr www-authenticate Bearer unless keyed",
    ]


def _unknown(models: Sequence[str]) -> str:
    return error_reply(404, "model_not_found", f"No such model. The gateway serves: {', '.join(models) or 'none'}.")


def _listing(models: Sequence[str]) -> list[str]:
    reply = "http-request return status 200 content-type application/json lf-string"
    return [
        f"{reply} %[lua.models] if METH_GET {{ path {' '.join(LISTS)} }}",
        "acl one_model path_beg /v1/models/",
        f"{reply} %[lua.model] if METH_GET one_model {{ lua.model -m len gt 0 }}",
        f"http-request return {_unknown(models)} if METH_GET one_model",
    ]


def _metrics(pools: Sequence[Pool]) -> list[str]:
    backends = {metrics_path(one): direct_backend(one) for pool in pools for one in pool.replicas}
    return [
        "http-request set-log-level silent if METH_GET { path_beg /metrics }",
        "http-request use-service prometheus-exporter if METH_GET { path /metrics }",
        *(
            f"http-request set-var(txn.pool) str({backend}) if METH_GET {{ path,url_dec,hex -m str {as_hex(path)} }}"
            for path, backend in backends.items()
        ),
        "http-request set-var(txn.shelved) path,url_dec,field(5,/) if { var(txn.pool) -m found }",
        "http-request allow if { var(txn.pool) -m found }",
    ]


def _routes() -> list[str]:
    routes = f"GET /v1/models, /props and /metrics, and POST {', '.join(ROUTES)}"
    no_route = error_reply(404, "unknown_route", f"The gateway serves {routes}.")
    served = f"METH_POST {{ path {' '.join(ROUTES)} }} or {{ method GET }} {{ path /props }}"
    return [f"http-request return {no_route} unless {served}"]


def _finding_the_model(models: Sequence[str], limit_mib: int | None) -> list[str]:
    too_large = error_reply(413, "request_too_large", f"The body is over {limit_mib} MiB (llama_gateway_max_body_mib).")
    advice = 'Name it as "model" in a valid JSON object or a form, or as ?model= for /props.'
    no_model = error_reply(400, "model_required", f"No model was found. {advice} Or set llama_gateway_default_model.")
    return [
        "http-request wait-for-body time 2m",
        *([f"http-request return {too_large} if {{ req.body_size gt {limit_mib << 20} }}"] if limit_mib else []),
        f"http-request set-var(txn.generates) bool(true) if {{ path {' '.join(GENERATING)} }}",
        f"http-request set-var(txn.form_type) req.fhdr(content-type) if {{ path {' '.join(FORMS)} }}",
        "http-request lua.route",
        f"http-request return {_unknown(models)} if {{ var(txn.unknown) -m found }}",
        f"http-request return {no_model} unless {{ var(txn.model) -m found }}",
        "http-request set-pathq /props?%[var(txn.query)] if { var(txn.query) -m found }",
    ]
