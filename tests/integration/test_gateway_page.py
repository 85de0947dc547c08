"""The gateway's page in a real browser, served by a real HAProxy."""

import contextlib
import json
import random
import subprocess
import time

import pytest
from playwright.sync_api import expect

from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import DRAIN, PAUSED, ServedModel
from tests.integration.gateway_rig import END, KEY, PATIENCE, event, free_port, instances, until
from tests.integration.test_gateway import certificate
from tests.rig.browser import STRANGER, chromium

HTML = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script> &amp; it's $HOME"
BROWSER = {"Accept": "text/html,*/*"}
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    faults = []
    with contextlib.closing(browser.new_context(ignore_https_errors=True, reduced_motion="reduce")) as context:
        made = context.new_page()
        made.on("pageerror", faults.append)
        made.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield made
    assert faults == []


def enter(page, gateway, host="127.0.0.1"):
    page.goto(f"http://{host}:{gateway.port}/")
    page.fill("#key", f" {KEY} ")
    page.click("#unlock")
    expect(page.locator("#lab")).to_be_visible()


def send(page, prompt="Hello", until_state="done"):
    page.fill("#prompt", prompt)
    page.click("#send")
    expect(page.locator("#result")).to_have_attribute("data-state", until_state)


def overview(gateway):
    return {model["names"][0]: model for model in gateway.ask(path="/page/models")[1]["models"]}


def test_without_the_key_there_is_a_page_that_tells_nothing(page, gateway, replica):
    gateway.apply(entries := instances(replica("secret-instance", alias="secret-model")))
    address, replies = f"http://127.0.0.1:{gateway.port}/", []
    page.on("response", replies.append)
    policy = page.goto(address).headers["content-security-policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    for wrong in ("wrong", "ключ"):
        page.fill("#key", wrong)
        page.click("#unlock")
        expect(page.locator("#refusal")).to_have_text("The gateway does not know this key.")
    assert all(reply.url.startswith(address) for reply in replies)
    assert {(reply.url, reply.status) for reply in replies if not reply.ok} == {(f"{address}page/models", 401)}
    for path in {reply.url.removeprefix(address[:-1]) for reply in replies}:
        assert b"secret-" not in gateway.open(path=path, headers=BROWSER).read()
    assert gateway.error(path="/", headers={"Accept": "*/*"}) == (401, "invalid_api_key")
    assert gateway.error(path="/") == (404, "unknown_route")
    assert gateway.error(path="/page/replicas.map") == (404, "unknown_route")

    enter(page, gateway)
    page.reload()
    expect(page.locator("#models .name")).to_have_text("secret-model")
    assert (KEY in page.inner_text("body"), page.evaluate("localStorage.length")) == (False, 0)
    gateway.apply(entries, api_keys=["another"])
    expect(page.locator("#refusal")).to_be_visible()
    assert "secret-" not in page.content()

    page.fill("#key", "another")
    page.check("#remember")
    page.click("#unlock")
    expect(page.locator("#lab")).to_be_visible()
    assert page.evaluate("localStorage.length") == 1
    page.click("#lock")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_a_reply_streams_as_text_with_its_speed(page, gateway, replica):
    def script(body):
        assert (body["model"], body["messages"]) == (HTML, [{"role": "user", "content": HTML}])
        yield event(reasoning_content=HTML) + event(content=HTML)
        one.finish.wait(PATIENCE)
        yield event({"predicted_n": 9, "predicted_per_second": 41.26}, "length", content="\n  end")
        yield from END

    (one := replica("a", alias=HTML)).script = script
    gateway.apply(instances(one))
    enter(page, gateway)
    send(page, HTML, "streaming")
    expect(page.locator("#reply")).to_have_text(HTML)
    expect(page.locator(".busy span")).to_have_text("1 of 4")
    one.finish.set()
    expect(page.locator("#progress")).to_contain_text("limit")
    texts = [page.text_content(part) for part in ("#reply", "#reasoning", ".name", "option", "#speed")]
    assert texts == [f"{HTML}\n  end", HTML, HTML, HTML, "41.3 tokens/s"]
    assert (page.locator("main img, main script").count(), page.title()) == (0, "gpufleet")
    page.set_viewport_size({"width": 320, "height": 640})
    for scheme, background in (("light", "rgb(243, 245, 246)"), ("dark", "rgb(13, 17, 20)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_stream_reads_the_same_wherever_it_is_cut(page, gateway, replica):
    gateway.apply(instances(replica("a")))
    enter(page, gateway)
    read = """async (parts) => {
        const { events } = await import("/page/api.js");
        const start = (stream) => (parts.forEach((part) => stream.enqueue(new Uint8Array(part))), stream.close());
        const texts = [];
        const response = new Response(new ReadableStream({ start }));
        for await (const one of events(response)) texts.push(one.choices[0].delta.content);
        return texts;
    }"""
    for seed in range(30):
        chance = random.Random(seed)
        words = ["é", "猫", "🙂", "\n", "\u2028", "data: [DONE]", '"', "\\", " "]
        texts = ["".join(chance.choices(words, k=3)) for _ in range(5)]
        data = b"".join([b": ping\n\n", *(event(content=text) for text in texts), *END])
        data = data.replace(b"\n", chance.choice([b"\n", b"\r\n"]))
        cuts = [0, *sorted(chance.sample(range(len(data)), 60)), len(data)]
        assert page.evaluate(read, [list(data[start:end]) for start, end in zip(cuts, cuts[1:])]) == texts, seed


def test_a_failure_keeps_what_came_and_says_why(page, gateway, replica):
    gateway.apply(instances(one := replica("a")))
    enter(page, gateway)
    error = json.dumps({"code": 500, "message": HTML})
    endings = {
        (f'data: {{"error": {error}}}\n\n'.encode(), b""): HTML,
        (f"error: {error}\n\n".encode(), *END): HTML,
        (b"",): "The reply broke off before its end.",
        (): "The reply broke off before its end.",
    }
    for ending, message in endings.items():

        def script(_, ending=ending):
            yield event(content="So far")
            one.finish.wait(PATIENCE)
            yield from ending

        one.script = script
        one.finish.clear()
        send(page, until_state="streaming")
        one.finish.set()
        expect(page.locator("#error")).to_have_text(message)
        assert (page.inner_text("#reply"), page.get_attribute("#result", "data-state")) == ("So far", "failed")

    one.finish.clear()
    send(page, until_state="streaming")
    page.click("#stop")
    expect(page.locator("#progress")).to_have_text("Stopped.")
    until(lambda: overview(gateway)["m"]["busy"] == 0)

    one.answer, one.paused_until = PAUSED, float("inf")
    expect(page.locator(".notes")).to_have_text("It is paused until it is resumed.")
    send(page, until_state="failed")
    assert page.inner_text("#error") == "This model is paused until it is resumed."
    page.context.set_offline(True)
    expect(page.locator("#link")).to_have_text("offline")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_hidden()


def test_the_list_follows_a_reload(page, gateway, replica):
    gateway.apply({})
    enter(page, gateway)
    assert (page.inner_text("#tally"), page.is_visible("#send")) == ("none yet", False)
    gateway.apply(first := instances(replica("a")))
    expect(page.locator("#model")).to_have_value("m")
    gateway.apply({**first, **instances(replica("b", alias="added"))})
    expect(page.locator(".name")).to_have_text(["added", "m"])
    assert page.input_value("#model") == "m"


def test_embedding_and_rerank_models_get_their_own_requests(page, gateway, replica):
    embedder = replica("a", alias="embed", options={"embeddings": True})
    embedder.script = lambda body: [json.dumps({"data": [{"embedding": [len(body["input"])] * 9}]}).encode(), b""]
    ranker = replica("b", alias="rank", options={"rerank": True})

    def rank(body):
        results = [{"index": index, "relevance_score": len(text)} for index, text in enumerate(body["documents"])]
        return [json.dumps({"results": results}).encode(), b""]

    ranker.script = rank
    gateway.apply(instances(embedder, ranker, replica("c", alias="talk")))
    enter(page, gateway)
    assert page.input_value("#model") == "talk"
    page.click("[data-model=embed]")
    send(page, "abc")
    assert page.inner_text("#reply") == f"[{'3.0000, ' * 8}…]"
    assert page.inner_text("#figures").startswith("9 dimensions")
    page.select_option("#model", "rank")
    send(page, "A pet\nox\n\ncat")
    assert page.inner_text("#reply") == "3.000  cat\n2.000  ox"


def test_a_shelf_is_shown_live_and_looking_asks_it_nothing(page, gateway, replica):
    def become(state):
        shelf.models = [ServedModel(["big"], state, 2, 32768, entry="big"), ServedModel(["old"], "failed", entry="old")]

    def script(_):
        shelf.finish.wait(PATIENCE)
        return [event(content="Here"), *END]

    shelf = replica("shelf", models={"big": {}, "old": {}})
    del shelf.instance["alias"]
    become("unloaded")
    gateway.apply(instances(shelf))
    enter(page, gateway)
    big = page.locator("[data-model=big]")
    expect(page.locator("#models .state")).to_have_text(["idle", "down"])
    expect(big.locator(".facts span span")).to_have_text(["here", "32k", "0 of 2", "0"])
    become("loading")
    expect(big).to_have_attribute("data-state", "loading")
    # Only the gateway's own health check, which names no model.
    assert (shelf.requests, shelf.asked) == (0, {"/props"})

    shelf.script = script
    send(page, until_state="waiting")
    expect(page.locator("#progress")).to_have_text("Loading the model…")
    expect(big.locator(".queue span")).to_have_text("1")
    become("loaded")
    shelf.finish.set()
    expect(page.locator("#reply")).to_have_text("Here")
    expect(big).to_have_attribute("data-state", "loaded")
    assert "/page/models 200" not in gateway.layout.log.read_text()


def test_each_state_of_an_instance_and_its_queue(gateway, replica):
    def becomes(*wanted):
        until(lambda: tuple(overview(gateway)["m"]["replicas"][0][key] for key in ("state", "cause")) == wanted)

    one = replica("a", alias="m, other", parallel=1, context=5000)
    gateway.apply(instances(one))
    until(lambda: overview(gateway)["m"]["context"] == 5000)
    streams = [gateway.send({"model": "m", "stream": True}) for _ in range(3)]
    until(lambda: [overview(gateway)["m"][key] for key in ("state", "busy", "queue")] == ["loaded", 1, 2])
    assert [model["names"] for model in overview(gateway).values()] == [["m", "other"]]
    one.finish.set()
    assert [stream.getresponse().read() for stream in streams] == [b"first\nlast\n"] * 3

    one.answer = DRAIN
    becomes("paused", "drain")
    with contextlib.closing(gateway.send({"model": "m"})):
        until(lambda: overview(gateway)["m"]["queue"] == 1)
    one.answer, one.paused_until = PAUSED, (end := int(time.time()) + 600)
    becomes("paused", "pause")
    assert overview(gateway)["m"]["replicas"][0]["paused_until"] == end
    one.answer, one.paused_until, one.health = "ready", None, 503
    becomes("loading", None)
    one.health, one.sleeps = 200, True
    becomes("idle", None)
    one.models = [ServedModel(["another"])]
    becomes("down", "other")
    one.stop()
    becomes("down", "silent")


def test_lines_are_copied_over_plain_http_and_work(page, gateway, replica):
    gateway.apply(instances(replica("a", alias=HTML)))
    enter(page, gateway, STRANGER)
    assert page.evaluate("isSecureContext") is False

    def copied(what):
        page.fill("#prompt", "")
        page.click(f"[data-copies={what}]")
        page.press("#prompt", "Control+V")
        return page.input_value("#prompt").replace(STRANGER, "127.0.0.1")

    def shell(line):
        return subprocess.check_output(["sh", "-c", line], env={"API_KEY": KEY}, text=True, timeout=PATIENCE)

    assert copied("address") == (base := f"http://127.0.0.1:{gateway.port}/v1")
    assert json.loads(json.loads(shell(copied("snippet")))["start"])["model"] == HTML
    page.click("text=Environment")
    assert shell(f"{copied('snippet')}\nprintenv OPENAI_BASE_URL OPENAI_API_KEY") == f"{base}\n{KEY}\n"
    page.click("text=Python")
    assert {HTML, base} <= set(compile(copied("snippet"), "snippet", "exec").co_consts)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_without_keys_the_page_asks_for_none_and_passes_the_guards(page, gateway, replica, tmp_path, scheme):
    (one := replica("a")).script = lambda _: [event(content="Hi"), *END]
    tls = dict(zip(("tls_certificate", "tls_key"), certificate(tmp_path, "here"))) if scheme == "https" else {}
    gateway.apply(instances(one), api_keys=[], **tls)
    page.goto(f"{scheme}://127.0.0.1:{gateway.port}/")
    send(page)
    assert (page.inner_text("#reply"), page.is_visible("#key")) == ("Hi", False)
    assert "API_KEY" not in page.inner_text("main")


def test_only_the_pages_own_origin_passes_without_a_key(gateway, replica):
    def passes(host, origin):
        return gateway.ask({"model": "m"}, headers={"Host": host, "Origin": origin})[0] == 200

    gateway.apply(entries := instances(replica("a")), api_keys=[])
    assert all(passes(host, f"http://{host}") for host in ("localhost:8000", "127.0.0.1:1", "[::1]"))
    others = ("http://localhost:3000", "https://localhost:8000", "http://localhost:80001", "http://", "null")
    assert not any(passes("localhost:8000", origin) for origin in others)
    assert not any(passes(host, f"http://{host}") for host in (STRANGER, "desk.local"))
    for path in ("/", "/page/main.js", "/page/models"):
        assert gateway.error(path=path, headers={**BROWSER, "Host": STRANGER}) == (403, "foreign_host")
    gateway.port = free_port()
    gateway.apply(entries, api_keys=[], host="0.0.0.0", allow_unauthenticated=True)
    assert [passes(host, f"http://{host}") for host in (STRANGER, "desk.local")] == [False, True]
