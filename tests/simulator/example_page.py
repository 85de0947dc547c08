"""The gateway's page with the example lab's models, for the README. HAProxy is real, and the servers are stand-ins."""

import contextlib
import time
from dataclasses import replace

import yaml
from playwright.sync_api import expect

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.ensure import ensure_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import PAUSED
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.gateway_scripts import read_scripts
from tests.integration.gateway_rig import DEFAULTS, END, KEY, Replica, event, temporary_gateway, until
from tests.rig.cache import REPOSITORY, require_packages

PROMPT = "Why does a second graphics card not double my speed?"
REPLY = (
    "Split by layers, the cards take turns: each token passes through the first card, and then through the second. "
    "You gain memory for a larger model, but only one card works at a time."
)


def answer(_):
    time.sleep(0.2)
    yield event(reasoning_content="The layers run one after another.")
    yield event({"predicted_n": 52, "predicted_per_second": 38.4}, "stop", content=REPLY)
    yield from END


@contextlib.contextmanager
def example_gateway():
    """Yield the gateway, and the stand-ins by name."""
    require_packages("haproxy")
    with temporary_gateway() as gateway, contextlib.ExitStack() as stack:
        servers, hosts = {}, {}
        for file in sorted(REPOSITORY.glob("inventories/homelab/host_vars/*.yml")):
            for name, entry in yaml.safe_load(file.read_text())["llama_server_instances"].items():
                kept = {key: entry[key] for key in ("context", "parallel", "options") if key in entry}
                servers[name], hosts[name] = Replica(name, alias=name, **{"context": 65536, **kept}), file.stem
                stack.callback(servers[name].stop)
        servers["glimmer"].script, servers["coder"].sleeps = answer, True
        servers["small"].answer, servers["small"].paused_until = PAUSED, float("inf")
        fleet = {"instances": {name: one.instance for name, one in servers.items()}, "api_key": None, "governor": None}
        plan, _ = plan_gateway({**DEFAULTS, "port": gateway.port, "api_keys": [KEY]}, {"here": fleet}, "here")
        plan = replace(plan, replicas=[replace(one, host=hosts[one.name]) for one in plan.replicas])
        ensure_gateway(plan, gateway.layout, read_scripts(), False, {}, {})
        for _ in range(6):
            stack.callback(gateway.send({"model": "large", "stream": True}).close)
        until(lambda: gateway.queued() == 2)
        yield gateway, servers


def try_a_model(page, gateway):
    page.goto(f"http://127.0.0.1:{gateway.port}/")
    page.fill("#key", KEY)
    page.click("#unlock")
    page.select_option("#model", "glimmer")
    page.fill("#prompt", PROMPT)
    page.click("#send")
    expect(page.locator("#result")).to_have_attribute("data-state", "done")
    page.locator("#send").blur()
    page.mouse.move(0, 0)


def take_picture(browser):
    require_packages("fonts-inter")
    with example_gateway() as (gateway, _):
        page = browser.new_page(viewport={"width": 1120, "height": 600}, color_scheme="dark", reduced_motion="reduce")
        try_a_model(page, gateway)
        page.screenshot(path=REPOSITORY / "docs/page.png", full_page=True)
