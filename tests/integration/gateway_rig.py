"""A real HAProxy on loopback, run by the role's own code, and stand-ins for llama-server."""

import contextlib
import csv
import getpass
import http.client
import json
import os
import socket
import socketserver
import ssl
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ansible_collections.gpufleet.lab.plugins.module_utils._gateway import control
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.ensure import ensure_gateway, remove_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.layout import GatewayLayout
from ansible_collections.gpufleet.lab.plugins.module_utils._gateway.plan import plan_gateway
from ansible_collections.gpufleet.lab.plugins.module_utils._model.outcome import HostOutcome
from ansible_collections.gpufleet.lab.plugins.module_utils._model.port_report import PortReport, ServedModel
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.gateway_scripts import read_scripts
from tests.rig.cache import REPOSITORY
from tests.support import role_defaults

ROLE = REPOSITORY / "roles/llama_gateway"
DEFAULTS = role_defaults("llama_gateway")
KEY = "client-'secret\"%[src]$HOME\\#"
PATIENCE = 60
# Below those that the kernel gives out, one of which could go to a stand-in before its own user has bound it.
PORTS = iter(range(20000 + os.getpid() % 100 * 100, 32000))
# Twenty replicas that share one stand-in are all checked at once.
ThreadingHTTPServer.request_queue_size = 512
# Some of llama-server's.
METRICS = (
    "requests_processing", "requests_deferred", "prompt_tokens_total", "prompt_tokens_cached_total",
    "prompt_seconds_total", "tokens_predicted_total", "tokens_predicted_seconds_total",
)  # fmt: skip


def until(condition):
    assert control.wait_for(condition, PATIENCE)


def free_port():
    for port in PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")


class Gateway:
    """With no unit file in its layout it is a detached process, so this machine's systemd is left alone."""

    def __init__(self, folder):
        paths = {name: Path(folder, name) for name in ("config", "run", "log", "lock")}
        self.layout = GatewayLayout(**paths, user=getpass.getuser())
        self.port = free_port()

    def apply(self, instances, check_mode=False, governor=None, outcome="converged", identities=None, **variables):
        given = {**DEFAULTS, "port": self.port, "api_keys": [KEY], **variables}
        plan, _ = plan_gateway(given, {"here": {"instances": instances, "api_key": None, "governor": governor}}, "here")
        return ensure_gateway(
            plan, self.layout, read_scripts(), check_mode, {"here": HostOutcome(outcome)}, identities or {}
        )

    def states(self):
        return {name.partition(".")[0]: seen.state for name, seen in control.servers(self.layout).items()}

    def total(self, column):
        rows = csv.DictReader(control.ask(self.layout, "show stat -1 2 -1").splitlines())
        return sum(int(row[column]) for row in rows)

    def queued(self):
        return self.total("qcur")

    def held(self):
        rows = csv.DictReader(control.ask(self.layout, "show stat -1 1 -1").splitlines())
        return sum(int(row["scur"]) for row in rows if row["# pxname"] == "waiting")

    def idle(self):
        return self.total("scur") == 0

    def send(self, body=None, path="/v1/chat/completions", headers=None, method=None, tls=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        if tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=tls)
        content = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {KEY}"} if headers is None else headers
        connection.request(method or ("GET" if body is None else "POST"), path, content, headers)
        return connection

    def open(self, *arguments, **options):
        return self.send(*arguments, **options).getresponse()

    def models(self):
        return {model["id"]: model for model in self.ask(path="/v1/models")[1]["data"]}

    def ask(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return response.status, json.load(response)

    def error(self, *arguments, **options):
        status, reply = self.ask(*arguments, **options)
        return status, reply["error"]["code"]

    def who(self, model="m"):
        status, reply = self.ask({"model": model})
        assert status == 200, reply
        return reply["replica"]


@contextlib.contextmanager
def temporary_gateway():
    # Not pytest's folder: a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "own").mkdir()
        gateway = Gateway(Path(folder, "own"))
        try:
            yield gateway
        finally:
            remove_gateway(gateway.layout, False, "the test is over")


class Status(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            self.request.sendall(self.server.replica.report().encode())


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body):
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", self.headers.get("Origin", ""))
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def parse_request(self):
        """Refuse what a llama-server with cors-origins does."""
        if not super().parse_request():
            return False
        is_local = self.headers.get("Host", "").partition(":")[0] in ("localhost", "127.0.0.1")
        if is_local and "Origin" not in self.headers and self.headers["Sec-Fetch-Site"] != "cross-site":
            return True
        self.close_connection = True
        self.reply(403, {})
        return False

    def do_GET(self):
        replica = self.server.replica
        keyed = not replica.key or self.headers["Authorization"] == f"Bearer {replica.key}"
        time.sleep(replica.delay)
        if replica.fault == "frozen":
            replica.finish.wait(2 * PATIENCE)
        elif self.path == f"{replica.prefix}/health" and (keyed or not replica.prefix):
            self.reply(replica.health, {})
        elif not keyed:
            self.reply(401, {})
        elif self.path == f"{replica.prefix}/v1/models":
            self.reply(200, {"data": [{"id": name} for model in replica.models for name in model.names]})
        elif self.path == f"{replica.prefix}/metrics":
            self.reply(200, "".join(f"llamacpp:{name} {time.monotonic()}\n" for name in METRICS))
        else:
            settings = {"n_ctx": replica.instance.get("context", 4096)}
            replica.asked.add(self.path)
            seen = {"replica": replica.name, "path": self.path, "is_sleeping": replica.sleeps}
            self.reply(200, {"default_generation_settings": settings, **seen})

    def do_POST(self):
        replica, body = self.server.replica, self.body()
        replica.requests += 1
        if replica.fault == "hangs up":
            self.close_connection = True
        elif replica.fault == "frozen":
            replica.finish.wait(2 * PATIENCE)
        elif replica.fault:
            self.reply({"loading": 503, "new key": 401}[replica.fault], {})
        elif replica.script:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.close_connection = True
            for part in replica.script(json.loads(body)):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        elif b'"stream"' in body:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"6\r\nfirst\n\r\n")
            replica.finish.wait(2 * PATIENCE)
            self.wfile.write(b"5\r\nlast\n\r\n0\r\n\r\n")
        else:
            keys = self.headers.get_all("Authorization", []) + self.headers.get_all("X-Api-Key", [])
            seen = {"path": self.path, "keys": keys, "size": len(body), "start": body[:500].decode(errors="replace")}
            self.reply(200, {"replica": replica.name, **seen})


class Replica:
    """Tells what reached it. A stream stops after its first line until `finish` is set."""

    def __init__(self, name, tls=None, prefix="", options=None, ports=(0, 0), **instance):
        self.name, self.prefix, self.finish = name, prefix, threading.Event()
        self.answer, self.health, self.fault, self.requests, self.delay = "ready", 200, None, 0, 0
        self.key, self.process, self.paused_until = instance.get("api_key"), "first", None
        # A script makes the parts of a reply from the request's body. Only an empty part ends the reply properly.
        self.script, self.sleeps, self.asked = None, False, set()
        # As a launcher of an earlier release, it lists no models if this is empty.
        self.models = [ServedModel([*map(str.strip, instance.get("alias", "m").split(","))], entry=name)]
        self.servers = [
            ThreadingHTTPServer(("127.0.0.1", port), handler) for port, handler in zip(ports, (Api, Status))
        ]
        options = {"api-prefix": prefix, **(options or {})}
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.servers[0].socket = context.wrap_socket(self.servers[0].socket, server_side=True)
            options["ssl-cert-file"] = tls[0]
        for server in self.servers:
            server.replica, server.handle_error = self, lambda *_: None  # health checks end with a reset
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        bound = dict(zip(("port", "status_port"), (server.server_port for server in self.servers)))
        self.instance = {"alias": "m", **bound, "options": options, **instance}

    def report(self):
        text = PortReport(self.answer, self.process, self.models, self.paused_until, port=self.instance["port"]).text()
        return text if self.models else f"{self.answer}\n"

    def stop(self):
        self.finish.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()


def event(timings=None, finish=None, **delta):
    """A piece of a streamed chat, as llama-server writes it."""
    body = {
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        **({"timings": timings} if timings else {}),
    }
    return f"data: {json.dumps(body, ensure_ascii=False)}\n\n".encode()


END = (b"data: [DONE]\n\n", b"")


def instances(*replicas):
    return {replica.name: replica.instance for replica in replicas}
