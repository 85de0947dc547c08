"""The routes of llama-server that the gateway passes on. Those that manage a server are never among them."""

from __future__ import annotations


def _with_and_without_version(*paths: str) -> tuple[str, ...]:
    return tuple(f"{version}{path}" for path in paths for version in ("/v1", ""))


LISTS = _with_and_without_version("/models")
# Their requests continue a conversation.
GENERATING = (
    *_with_and_without_version("/chat/completions", "/completions", "/responses"),
    "/v1/messages",
    "/completion",
)
FORMS = _with_and_without_version("/audio/transcriptions")
# All that name a model in their body.
ROUTES = (
    *GENERATING,
    *_with_and_without_version("/embeddings", "/rerank", "/reranking", "/audio/speech"),
    *_with_and_without_version("/chat/completions/input_tokens", "/responses/input_tokens"),
    *FORMS,
    *("/embedding", "/tts", "/infill", "/tokenize", "/detokenize", "/apply-template", "/v1/messages/count_tokens"),
)
