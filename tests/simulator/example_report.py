"""The doctor's report on the simulated lab, and the manual's pictures of it and of the page: make screenshot"""

import tempfile
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.doctor import as_page, build_report
from tests import simulator
from tests.rig.browser import chromium
from tests.rig.cache import REPOSITORY
from tests.simulator.example_page import take_picture
from tests.simulator.facts import gather


def visit(scenario):
    with tempfile.TemporaryDirectory() as root:
        return {"reading": {"ansible_facts": {"gpu": gather(scenario, Path(root))[0]}}}


def visits():
    hosts = {"desk": [], "rack": [], "attic": ["throttling"]}
    return {name: visit(simulator.load(name, *faults)) for name, faults in hosts.items()}


def main():
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1000, "height": 600})
        page.set_content(as_page(build_report(visits(), "simulated lab")))
        page.screenshot(path=REPOSITORY / "docs/doctor.png", full_page=True)
        take_picture(browser)


if __name__ == "__main__":
    main()
