"""What clients see: keys, routes, the list of models, and the choice of a pool by the request's model."""

from __future__ import annotations

from collections.abc import Sequence

from .backends import Pool
from .layout import CERTIFICATE, CLIENTS, Layout
from .plan import Plan
from .syntax import as_hex, error_reply, json_reply, model_pattern, quote

# The routes that name a model in a JSON body, and leave nothing behind on one replica.
ROUTES = (
    "/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/responses", "/v1/rerank", "/v1/messages",
    "/v1/messages/count_tokens", "/infill", "/tokenize", "/detokenize",
)  # fmt: skip


def frontend_section(plan: Plan, pools: Sequence[Pool], layout: Layout) -> list[str]:
    settings = plan.settings
    bind = f"bind {settings.host}:{settings.port}" + (" v4v6" if settings.host == "::" else "")
    if settings.tls_certificate:
        # HTTP/2 would let one connection hold a hundred bodies.
        bind += f" ssl crt {quote(str(layout.config / CERTIFICATE))} alpn http/1.1"
    models = sorted(model for pool in pools for model in pool.models)
    return [
        "frontend gateway",
        bind,
        f"maxconn {settings.max_connections}",
        "backlog 1024",
        # No query string, where some clients put a key.
        "log-format '%ci %HM %HPO %ST %b/%s queued=%Tw total=%Ta retries=%rc end=%ts'",
        "acl health path /health /v1/health",
        "http-request set-log-level silent if METH_GET health",
        f"http-request return {json_reply(200, {'status': 'ok'})} if METH_GET health",
        *(_key_check(layout) if plan.client_digests else []),
        *_listing(models),
        *_body(settings.max_body_mib),
        *_routing(pools, models),
    ]


def _key_check(layout: Layout) -> list[str]:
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
    entries = {model: {"id": model, "object": "model", "created": 0, "owned_by": "gpufleet"} for model in models}
    listing = json_reply(200, {"object": "list", "data": list(entries.values())})
    return [
        f"http-request return {listing} if METH_GET {{ path /v1/models }}",
        "acl one_model path_beg /v1/models/",
        *(
            f"http-request return {json_reply(200, entry)} "
            f"if METH_GET one_model {{ path,url_dec,hex -m str {as_hex(f'/v1/models/{model}')} }}"
            for model, entry in entries.items()
        ),
        f"http-request return {_unknown(models)} if METH_GET one_model",
    ]


def _body(limit_mib: int) -> list[str]:
    no_route = error_reply(404, "unknown_route", f"The gateway serves GET /v1/models, and POST {', '.join(ROUTES)}.")
    too_large = error_reply(413, "request_too_large", f"The body is over {limit_mib} MiB (llama_gateway_max_body_mib).")
    return [
        f"http-request return {no_route} unless METH_POST {{ path {' '.join(ROUTES)} }}",
        "http-request wait-for-body time 2m",
        f"http-request return {too_large} if {{ req.body_size gt {limit_mib << 20} }}",
    ]


def _routing(pools: Sequence[Pool], models: Sequence[str]) -> list[str]:
    no_model = error_reply(400, "model_required", 'The body must be a JSON object that names a "model".')
    lines = [
        "http-request set-var(txn.model) \"req.body,json_query('\\$.model'),bytes(0,256),hex\"",
        # HAProxy's JSON reader gives up at 20 levels of nesting, and misreads the escapes \/ and \uNNNN.
        # Where it has not come back with plain ASCII, the body is searched for each name.
        "acl plain var(txn.model) -m reg '^([2-7].)+$'",
        "acl routed var(txn.pool) -m found",
    ]
    choices = {model: f"http-request set-var(txn.pool) str({pool.name})" for pool in pools for model in pool.models}
    lines += [f"{choice} if {{ var(txn.model) -m str {as_hex(model)} }}" for model, choice in choices.items()]
    lines += [
        f"{choice} if !plain !routed {{ req.body -m reg {model_pattern(model)} }}" for model, choice in choices.items()
    ]
    return [
        *lines,
        f"""http-request return {no_model} if !plain !routed !{{ req.body -m reg '"model"\\s*:\\s*"' }}""",
        f"http-request return {_unknown(models)} if !routed",
        "http-request del-header authorization",
        "http-request del-header x-api-key",
        "use_backend %[var(txn.pool)]",
    ]
