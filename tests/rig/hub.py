"""A stand-in for the Hugging Face hub and the server that holds its files, with the faults of both."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN, COMMIT = "hf_secret", "c0ffee" + "0" * 34


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, token = self.server.hub, self.headers.get("Authorization")
        self.server.requests.append((self.path, self.headers.get("Range"), token))
        allowed = token == f"Bearer {TOKEN}" or not hub.gated
        if hub.outage:
            hub.outage -= 1
            self.connection.close()
        elif hub.limits:
            self.reply(429, b"", **hub.limits.pop(0))
        elif self.path.startswith("/files/"):
            self.send_file(hub, hub.files[unquote(self.path.removeprefix("/files/"))])
        elif "/revision/" in self.path:
            self.reply(200, json.dumps({"sha": hub.commit}).encode())
        elif "/tree/" in self.path:
            self.send_listing(hub, allowed)
        elif allowed:
            self.reply(302, b"", Location=f"{hub.storage.url}/files/{self.path.split('/', 5)[5]}")
        else:
            self.send_error(401)

    def send_listing(self, hub, allowed):
        """One file a page."""
        page = int(self.path.partition("page=")[2] or 0)
        name, content = list(hub.files.items())[page]
        oid = hashlib.sha256(content).hexdigest() if allowed else "*" * 64
        entry = {"type": "file", "path": name, "size": len(content), "lfs": {"oid": oid}}
        following = f'<{hub.url}{self.path.partition("&")[0]}&page={page + 1}>; rel="next"'
        self.reply(200, json.dumps([entry]).encode(), **({"Link": following} if page + 1 < len(hub.files) else {}))

    def send_file(self, hub, content):
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, end = (int(span[1]), min(int(span[2]) + 1, len(content))) if span and hub.resumes else (0, len(content))
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"} if span and hub.resumes else {}
        if end - start > hub.largest_piece or start >= len(content):
            self.send_error(416 if start else 400)
        else:
            cut = hub.cuts.pop(0) if hub.cuts else None
            if cut == "416":
                self.send_error(416)
                return
            if cut == "outage":
                cut, hub.outage = 1000, 30
            self.reply(206 if headers else 200, content[start:end], cut, hub.states_length, **headers)

    def reply(self, status, body, cut=None, states_length=True, **headers):
        self.send_response(status)
        for name, value in {**({"Content-Length": len(body)} if states_length else {}), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.server.hub.sent += len(body[:cut])
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


class Hub:
    """Every repository has the same files. `limits` and `cuts` are used up, one for each request.

    A cut is a number of bytes, or "416" for a stray refusal, or "outage" for a network that goes away in mid-file.
    """

    def __init__(self, files, address="127.0.0.1"):
        self.files, self.commit, self.sent, self.limits, self.cuts = dict(files), COMMIT, 0, [], []
        self.outage = 0  # the number of requests that get no answer
        self.gated, self.resumes, self.states_length, self.largest_piece = False, True, True, 1 << 40
        self.front, self.storage = (ThreadingHTTPServer((address, 0), Handler) for _ in range(2))
        for server in (self.front, self.storage):
            server.hub, server.requests, server.url = self, [], f"http://{address}:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.url, self.requests = self.front.url, self.front.requests

    def close(self):
        for server in (self.front, self.storage):
            server.shutdown()
            server.server_close()
