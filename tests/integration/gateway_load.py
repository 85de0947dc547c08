"""Loads on the gateway, and a real Prometheus before it. The quick tests and the benchmark share them."""

import contextlib
import json
import re
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import control
from tests.integration.gateway_rig import KEY, ROLE, Replica, free_port, instances, until
from tests.rig.cache import require_packages


def worker_status(gateway):
    pid = re.search(r"(?m)^Pid: (\d+)", control.ask(gateway.layout, "show info"))[1]
    return dict(re.findall(r"(?m)^(\w+):\s+(\d+)", Path("/proc", pid, "status").read_text()))


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def beside_a_queue(gateway, waiting):
    """The slowest of ten answers from another model, /health and /v1/models, while so many wait for a busy one."""
    with contextlib.ExitStack() as stack:
        busy, idle = Replica("busy", parallel=1), Replica("idle", alias="idle")
        stack.callback(busy.stop), stack.callback(idle.stop)
        gateway.apply(instances(busy, idle), max_queue=waiting)
        stack.enter_context(gateway.open({"model": "m", "stream": True}))
        for _ in range(waiting):
            stack.callback(gateway.send({"model": "m"}).close)
        until(lambda: gateway.queued() == waiting)
        with gateway.open({"model": "m"}) as refusal:
            assert (refusal.status, refusal.headers["Retry-After"]) == (429, "5")
        others = (lambda: gateway.who("idle"), lambda: gateway.ask(path="/health"), gateway.models)
        return max(seconds(other) for other in others * 10)


def bursts(gateway, runs):
    """250 requests at once over 256 slots: the errors, and HAProxy's peak memory in MB."""
    replicas, errors = [Replica(name, parallel=64) for name in "abcd"], 0
    try:
        gateway.apply(instances(*replicas))
        for _ in range(runs):
            for replica in replicas:
                replica.finish.clear()
            with ThreadPoolExecutor(250) as pool:
                streams = list(pool.map(gateway.open, [{"model": "m", "stream": True}] * 250))
            for replica in replicas:
                replica.finish.set()
            errors += sum(stream.read() != b"first\nlast\n" for stream in streams)
        return errors, int(worker_status(gateway)["VmHWM"]) * 1024 / 1e6
    finally:
        for replica in replicas:
            replica.stop()


@contextlib.contextmanager
def prometheus(gateway):
    """Scrapes by the gateway's own file, only faster. Gives a function that answers a query."""
    require_packages("prometheus")
    port = free_port()

    def query(text):
        url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=10) as reply:
            return json.load(reply)["data"]["result"]
        return []

    with tempfile.TemporaryDirectory() as folder:
        config = (gateway.layout.config / "prometheus.yml").read_text()
        Path(folder, "prometheus.yml").write_text(config.replace('"15s"', '"1s"'))
        Path(folder, "gpufleet.key").write_text(KEY)
        words = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
        process = subprocess.Popen(["prometheus", *words], cwd=folder, stderr=subprocess.DEVNULL)
        try:
            yield query
        finally:
            process.kill()
            process.wait()


def empty_panels(query):
    panels = json.loads((ROLE / "files/dashboard.json").read_text())["panels"]
    queries = {panel["title"]: target["expr"] for panel in panels for target in panel.get("targets", [])}
    return [title for title, text in queries.items() if not query(text.replace("$__rate_interval", "1m"))]
