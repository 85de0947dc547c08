import json
import time

import pytest
import yaml

from tests.rig.browser import chromium
from tests.rig.cache import CACHE, run
from tests.rig.host import build_cache, lasting_lines
from tests.support import ansible

SSH = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("init") / "my lab"


def make(command, folder, *words):
    cache = f"ARGS=-e llama_cpp_cache_dir={build_cache()}"
    return ansible("make", "--no-print-directory", command, f"INVENTORY={folder}", cache, *words)


def test_two_commands_end_with_a_line_that_works(folder):
    inventory = f"INVENTORY={folder}"
    init = ("make", "init", inventory, "HOSTS=root@10.89.15.10, root@10.89.15.11 root@10.89.15.12")
    login = f"ARGS=--private-key {CACHE}/ssh/key --ssh-common-args '{SSH}'"
    first = ansible(*init, login)
    assert first.code == 0, first.output
    key = (folder / "gateway-key.txt").read_text().strip()
    assert "nothing is overwritten" in ansible(*init, login).output

    up = make("up", folder)
    print(up.output)
    assert (up.code, key in up.output) == (0, False)
    lines = [line for line in lasting_lines(up.output) if "curl" in line]
    # The rig has port 8000.
    assert "http://10.89.15.10:8001/ " in up.output.splitlines()[-1]
    assert [json.loads(run("sh", "-c", line))["model"] for line in lines] == ["smollm2"] * 4


def timed(*words):
    start, made = time.monotonic(), make(*words)
    print(made.output)
    assert made.code == 0
    return time.monotonic() - start, made.output


def test_a_file_is_added_in_about_the_time_of_a_rerun(folder):
    copy = "mkdir /srv/m; cp /var/lib/gpufleet/models/*/*/*/*.gguf /srv/m/Mine-Q8_0.gguf"
    run("podman", "exec", "gpufleet-init-third", "sh", "-c", copy)
    before = (folder / "host_vars/third.yml").read_text()
    added, output = timed("add", folder, "MODEL=/srv/m/Mine-Q8_0.gguf")
    assert all(words in output for words in ("mine goes to third, on the CPU", "Paris", "tokens a second"))
    after = (folder / "host_vars/third.yml").read_text()
    assert set(before.splitlines()) < set(after.splitlines())
    assert yaml.safe_load(after)["llama_server_instances"]["shelf"]["models"]["mine"]["context"] == "8k"

    rerun, output = timed("up", folder)
    print(f"add took {added:.1f} s, and a rerun {rerun:.1f} s")
    assert "Nothing changed on cpu, second, third." in output
    assert added <= 1.2 * rerun


def test_the_added_model_answers_in_the_page(folder):
    with chromium() as browser:
        page = browser.new_page()
        page.goto("http://10.89.15.10:8001/")
        page.fill("#key", (folder / "gateway-key.txt").read_text().strip())
        page.click("#unlock")
        page.select_option("#model", "mine")
        page.fill("#prompt", "What is the capital of France? Answer in one sentence.")
        page.click("#send")
        page.wait_for_selector("#result[data-state=done]", timeout=180_000)
        assert page.inner_text("#reply").strip()
        assert float(page.inner_text("#speed").split()[0]) > 0


def test_one_key_spreads_a_model_and_rebuilds_only_its_hosts(folder):
    def builds():
        link = ("readlink", "/opt/gpufleet/llama.cpp/current")
        return [run("podman", "exec", f"gpufleet-init-{name}", *link) for name in ("cpu", "second", "third")]

    before, file = builds(), folder / "host_vars/cpu.yml"
    file.write_text(file.read_text().replace("    context: 4k\n", "    context: 4k\n    remote_cards: {second: cpu}\n"))
    plan = make("plan", folder)
    print(plan.output)
    assert (plan.code, "the worker of the CPU for smollm2 on cpu" in " ".join(plan.output.split())) == (0, True)
    assert builds() == before

    up = make("up", folder)
    print(up.output)
    assert (up.code, "runs on the CPU on second" in up.output) == (0, True)
    assert [old == new for old, new in zip(before, builds())] == [False, False, True]
    assert "worker" not in make("plan", folder).output

    assert "is not in this run" in " ".join(make("down", folder, "HOST=second").output.split())
    # The rig shares this cache among its scenarios.
    run("podman", "exec", "gpufleet-init-cpu", "umount", "/var/cache/gpufleet/llama.cpp/ccache")
    down = make("down", folder)
    assert down.code == 0, down.output
    left = (
        "ls -d /etc/gpufleet /etc/systemd/system/gpufleet* /var/cache/gpufleet-llama; grep gpufleet /etc/passwd; true"
    )
    assert run("podman", "exec", "gpufleet-init-second", "sh", "-c", left) == ""
