"""Which model and which replica a request reaches, with the distribution's HAProxy."""

import json
import random
import time

import pytest

from tests.integration.gateway_load import worker_status
from tests.integration.gateway_rig import KEY, instances, until

NAMES = {"haiku": "small", "org/big": "big", "模🦙": "wide"}
SYSTEM = "You are an agent. " * 2000


def random_value(chance, depth):
    kind = chance.randrange(6 if depth else 3)
    if kind == 0:
        return chance.choice([*NAMES, "org/nope", "", '"model": "haiku"', "\\", "é\n\x7f"])
    if kind < 3:
        return chance.choice([None, True, False, 0, -1.5e-7, 10**30])
    items = [random_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return items if kind == 3 else {chance.choice(["model", "role", "x"]): item for item in items}


def random_body(chance):
    """Members may repeat, in any spelling. Some bodies then have a byte changed, added or dropped."""
    members = []
    for _ in range(chance.randrange(5)):
        name = chance.choice(["model", "model", "mod\\u0065l", "Model", "messages", "input", "prompt", "system", "x"])
        value = chance.choice([*NAMES]) if "l" in name and chance.random() < 0.7 else random_value(chance, 4)
        text = json.dumps(value, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        members.append(f'"{name}"{chance.choice([":", " : "])}{text.replace("/", chance.choice(["/", chr(92) + "/"]))}')
    body = chance.choice([b"", b" \r\n", b"\xef\xbb\xbf"]) + ("{" + ",".join(members) + "}").encode()
    if chance.random() < 0.4:
        at, byte = (
            chance.randrange(len(body) + 1),
            chance.choice([b"", *(bytes([b]) for b in b'"\\,:{}[]0-.e\n\0\xff')]),
        )
        body = body[:at] + byte + body[at + chance.randrange(2) :]
    return body


def expected(body):
    try:
        parsed = json.loads(body.decode("utf-8-sig"))
    except ValueError:
        return 400
    model = parsed.get("model") if isinstance(parsed, dict) else None
    return NAMES.get(model, 404) if isinstance(model, str) else 400


@pytest.fixture
def models(gateway, replica):
    entries = instances(*(replica(name, alias=alias) for alias, name in NAMES.items()))
    gateway.apply(entries)
    return entries


def outcome(gateway, *arguments, **options):
    status, reply = gateway.ask(*arguments, **options)
    return reply["replica"] if status == 200 else status


def test_the_model_is_the_one_that_a_json_parser_reads(gateway, models):
    chance = random.Random(14)
    bodies = [random_body(chance) for _ in range(2000)]
    assert {expected(body) for body in bodies} == {*NAMES.values(), 400, 404}
    for body in bodies:
        assert outcome(gateway, body) == expected(body), body


def test_a_model_inside_the_body_is_no_choice(gateway, models):
    decoy = '"metadata": {"model": "haiku"}, "tools": ' + '{"a":' * 200 + "1" + "}" * 200
    for model, result in (("", 400), (',"model":"org\\/big"', "big"), (',"model":"org\\/nope"', 404)):
        assert outcome(gateway, f"{{{decoy}{model}}}") == result
    assert outcome(gateway, '{"model":"haiku","a":' + "[" * 100000 + "]" * 100000 + "}") == 400


def test_a_long_text_is_checked_throughout(gateway, models):
    for at in (65535, 65536, 65537, 200000):
        for inside, result in ((b'\\"', "small"), (b"\n", 400), (b"\\x", 400)):
            assert outcome(gateway, b'{"a":"' + b"A" * at + inside + b"A" * 70000 + b'","model":"haiku"}') == result


def test_the_default_model_takes_unknown_names_and_bodies_without_one(gateway, models):
    gateway.apply(models, default_model="org/big")
    assert [outcome(gateway, {"model": name}) for name in ("claude-x", "haiku", None)] == ["big", "small", "big"]
    assert [outcome(gateway, body, "/completion") for body in ('{"prompt": "Once"}', '{"prompt"')] == ["big", 400]
    assert gateway.error(path="/v1/models/claude-x") == (404, "model_not_found")


def test_llama_servers_other_spellings_reach_it_unchanged(gateway, models):
    """The two spellings of a route can answer in different forms."""
    paths = ["/completion", "/completions", "/chat/completions", "/embedding", "/embeddings", "/reranking", "/tts"]
    paths += ["/v1/audio/speech", "/apply-template", "/v1/responses/input_tokens"]
    assert [gateway.ask({"model": "haiku"}, path)[1].get("path") for path in paths] == paths
    assert [model["id"] for model in gateway.ask(path="/models")[1]["data"]] == sorted(NAMES)


@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [('"prompt":"', "A", '"'), ('"messages":[', "0,", "0]"), ('"messages":[[', '"",', '""]]'), ('"', "\\n", '":0')],
    ids=["plain", "messages", "strings", "escapes"],
)
def test_a_body_of_tiny_pieces_takes_little_more_memory_than_any_other(gateway, replica, start, piece, end):
    gateway.apply(instances(replica("a"), replica("b")))
    # One large body for each process, since a second would add to what the first left uncollected.
    size, peaks = 3 << 20, []
    for count in (1, size // len(piece)):
        assert outcome(gateway, f'{{{start}{piece * count}{end},"model":"m"}}') in ("a", "b")
        peaks.append(int(worker_status(gateway)["VmHWM"]) << 10)
    assert peaks[1] - peaks[0] < 13 * size


def test_audio_is_routed_by_its_form(gateway, models):
    def send(*parts, boundary="b-1"):
        body = b"".join(b"--b-1\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts)
        headers = {"X-Api-Key": KEY, "Content-Type": f"multipart/form-data; boundary={boundary}"}
        return outcome(gateway, body + b"--b-1--\r\n", "/v1/audio/transcriptions", headers)

    model = b'name="model"', b"org/big"
    audio = b'name="file"; filename="model"', b'\0\xff\r\nContent-Disposition: form-data; name="model"\r\n\r\nhaiku'
    assert [send(audio, model), send(model, audio, boundary='"b-1"')] == ["big", "big"]
    assert [send(audio), send(model, model), send(model, boundary="other")] == [400] * 3


def messages(user, turn):
    """As coding agents send them: the newest message is marked for caching, and is plain text a turn later."""
    texts = [f"Задача {user}", *(f"step {step} of {user}" for step in range(2 * turn))]
    sent = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    sent[-1]["content"] = [{"type": "text", "text": texts[-1], "cache_control": {"type": "ephemeral"}}]
    return sent


CONVERSATIONS = {
    "/v1/chat/completions": lambda user, turn: {
        "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Rules"}, *messages(user, turn)]
    },
    "/v1/messages": lambda user, turn: {
        "messages": messages(user, turn),
        "system": [{"type": "text", "text": text} for text in (f"x-anthropic-billing-header: cch={turn};", SYSTEM)],
    },
    "/v1/responses": lambda user, turn: {
        "instructions": SYSTEM,
        "input": messages(user, turn) if turn else f"Задача {user}",
    },
    "/v1/completions": lambda user, turn: {"prompt": SYSTEM + f"User: Задача {user}\nAssistant: Yes.\n" * (turn + 1)},
}


def turn_of(gateway, user, turn, path="/v1/chat/completions", **more):
    until(gateway.idle)
    return {"model": "m", **CONVERSATIONS[path](user, turn), **more}, path


@pytest.mark.parametrize("key", [None, "another-key"], ids=["direct", "relayed"])
def test_conversations_spread_and_stay_also_over_a_reload(gateway, replica, key):
    entries = instances(replica("b"), replica("c"), replica("d", **({"api_key": key} if key else {})))
    gateway.apply(entries)

    def replicas(turn, order):
        return {
            (path, user): outcome(gateway, *turn_of(gateway, user, turn, path))
            for path in CONVERSATIONS
            for user in order
        }

    first = replicas(0, range(3))
    assert all(len({first[path, user] for user in range(3)}) > 1 for path in CONVERSATIONS), first
    assert replicas(1, (2, 0, 1)) == first
    # For 10 s after a cold start, HAProxy waits to be taught a table and passes none on.
    time.sleep(11)
    gateway.apply({**entries, **instances(replica("a"))})
    assert replicas(2, (1, 2, 0)) == first


def test_a_conversation_leaves_a_full_or_draining_replica(gateway, pair):
    home, other = pair if outcome(gateway, *turn_of(gateway, 0, 0)) == "a" else pair[::-1]
    second = turn_of(gateway, 0, 1)
    stream = gateway.open(*turn_of(gateway, 0, 1, stream=True))
    assert (home.requests, outcome(gateway, *second)) == (2, other.name)
    home.finish.set()
    stream.read()
    assert outcome(gateway, *turn_of(gateway, 0, 2)) == other.name
    other.answer = "drain"
    until(lambda: gateway.states()[other.name] == "draining")
    assert outcome(gateway, *turn_of(gateway, 0, 3)) == home.name
