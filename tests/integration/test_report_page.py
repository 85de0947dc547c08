"""The doctor's page in a real browser."""

import pytest

from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.doctor import as_page, build_report
from tests import simulator
from tests.rig.browser import chromium
from tests.simulator.example_report import visit, visits

SCRIPT = '<script>document.title="ran"</script><img src=x>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    hostile = simulator.load("desk", "riser")
    hostile["cards"][1]["name"] = SCRIPT
    others = {SCRIPT: visit(hostile), "cellar": {"reading": {"unreachable": True, "msg": SCRIPT}}}
    others["no-driver"] = visit(simulator.load("attic", "no_driver"))
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(as_page(build_report({**visits(), **others}, "now")), encoding="utf-8")
    return path


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize(("scheme", "background"), [("light", "rgb(244, 245, 247)"), ("dark", "rgb(17, 20, 24)")])
def test_the_page(browser, page_file, scheme, background, width):
    page, requests = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(page_file.as_uri())
    assert requests == [page_file.as_uri()]
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    assert page.locator("h2").all_inner_texts() == ["desk", "rack", "attic", SCRIPT, "cellar", "no-driver"]
    assert page.locator("td", has_text=SCRIPT).count() == 1
    assert page.locator("script, img").count() == 0
    assert page.locator("section").nth(1).locator("tbody tr").count() == 5
    assert all(text in page.inner_text("body") for text in ("Gen2 x4 narrow", "88/92 °C", "host_unreachable"))
    assert "None" not in page.inner_text("body")
