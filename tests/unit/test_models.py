import hashlib
import json
import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._models import ledger, store
from ansible_collections.gpufleet.lab.plugins.module_utils._models.gguf import require_whole
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.spec import read_model
from tests.support import gguf, refused

WHOLE = gguf(100_000)
SUM = hashlib.sha256(WHOLE).hexdigest()
PARTS = {f"Q4/m-0000{part}-of-00002.gguf": gguf(64 * part) for part in (1, 2)}


class Handler(BaseHTTPRequestHandler):
    """A file server that is also a gated hub, whose files redirect to a second server as the real one's do."""

    def do_GET(self):
        server, token = self.server, self.headers.get("Authorization")
        server.requests.append((self.path, self.headers.get("Range"), token))
        if self.path.startswith("/files/"):
            self.send_file(server.files[self.path.removeprefix("/files/")])
        elif token != "Bearer hf_secret":
            self.send_error(401)
        elif "/revision/" in self.path:
            self.reply(200, b'{"sha": "c0ffee"}')
        elif "/tree/c0ffee" in self.path:
            name, content = list(PARTS.items())["page=2" in self.path]
            entry = {
                "type": "file",
                "path": name,
                "size": len(content),
                "lfs": {"oid": hashlib.sha256(content).hexdigest()},
            }
            link = {} if "page=2" in self.path else {"Link": f'<{server.url}{self.path}&page=2>; rel="next"'}
            self.reply(200, json.dumps([entry]).encode(), **link)
        else:
            self.reply(302, b"", Location=f"{server.storage.url}/files/{self.path.split('/resolve/c0ffee/')[1]}")

    def send_file(self, content):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.resumes else 0
        cut = self.server.cuts.pop(0) if self.server.cuts else None
        self.reply(206 if start else 200, content[start:], cut)

    def reply(self, status, body, cut=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    hub, storage = servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for each in servers:
        each.url, each.storage = f"http://127.0.0.1:{each.server_port}", storage
        each.requests, each.cuts, each.resumes, each.files = [], [], True, {"m.gguf": WHOLE, **PARTS}
        threading.Thread(target=each.serve_forever, args=(0.01,), daemon=True).start()
    yield hub
    for each in servers:
        each.shutdown()
        each.server_close()


@pytest.fixture
def get(tmp_path, server):
    def get(token="hf_secret", **keys):
        model = read_model(keys, "a.model", str(tmp_path))
        store.Fetcher([model], tmp_path, Hub(server.url, token), None)(lambda progress: None)
        assert store.pending([model], store.Ledger(tmp_path)) == []
        return Path(model.path)

    return get


@pytest.mark.parametrize(("resumes", "ranges"), [(True, "bytes=3000-"), (False, "bytes=2000-")])
def test_a_broken_download_goes_on(server, get, resumes, ranges):
    server.cuts, server.resumes = [1000, 2000], resumes
    assert get(url=f"{server.url}/files/m.gguf", sha256=f"sha256:{SUM.upper()}").read_bytes() == WHOLE
    assert [request[1:] for request in server.requests] == [(None, None), ("bytes=1000-", None), (ranges, None)]


def test_a_rerun_neither_downloads_nor_hashes(server, get, monkeypatch):
    path = get(url=f"{server.url}/files/m.gguf", sha256=SUM)
    monkeypatch.setattr(ledger, "hash_file", None)
    assert get(url=f"{server.url}/files/m.gguf", sha256=SUM) == path
    assert len(server.requests) == 1


def test_a_damaged_download_is_fetched_again(server, get):
    get(url=f"{server.url}/files/m.gguf", sha256=SUM).write_bytes(WHOLE[:-1])
    assert get(url=f"{server.url}/files/m.gguf", sha256=SUM).read_bytes() == WHOLE


def test_a_wrong_checksum_leaves_no_file(server, get, tmp_path):
    with refused("a.model", SUM, "0" * 64):
        get(url=f"{server.url}/files/m.gguf", sha256="0" * 64)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_full_disk_is_noticed_first(server, get, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with refused("GB free"):
        get(url=f"{server.url}/files/m.gguf", sha256=SUM)


def test_split_model_from_a_gated_hub(server, get):
    first = get(hf_repo="owner/repo", file="Q4/m-00001-of-00002.gguf", revision="refs/pr/1")
    assert [path.read_bytes() for path in sorted(first.parent.iterdir())] == list(PARTS.values())
    assert server.requests[0][0] == "/api/models/owner/repo/revision/refs%2Fpr%2F1"
    assert [token for _, _, token in server.storage.requests] == [None, None]


def test_a_moved_or_copied_folder_does_not_resolve_the_revision_again(server, get, tmp_path, tmp_path_factory):
    keys = {"hf_repo": "owner/repo", "file": "Q4/m-00001-of-00002.gguf"}
    get(**keys)
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("disk") / "models", copy_function=shutil.copy)
    server.requests.clear()
    store.Fetcher([read_model(keys, "a.model", str(copy))], copy, Hub(server.url, "hf_secret"), None)(print)
    assert server.requests == []


def test_hub_refusals(get):
    with refused("401", "llama_server_hf_token"):
        get(token=None, hf_repo="owner/repo", file="m.gguf")
    with refused("no file 'Q4/m.gguf'", "Q4/m-00001-of-00002.gguf"):
        get(hf_repo="owner/repo", file="Q4/m.gguf")
    with refused("the hub gives"):
        get(hf_repo="owner/repo", file="Q4/m-00001-of-00002.gguf", sha256=[SUM, SUM])


def test_a_local_model_is_checked_and_never_changed(get, tmp_path):
    path = tmp_path / "own.gguf"
    with refused("a.model", "not a file"):
        get(path=str(path))
    path.write_bytes(WHOLE)
    with refused("has checksum"):
        get(path=str(path), sha256="0" * 64)
    assert get(path=str(path), sha256=SUM).read_bytes() == WHOLE


def test_every_truncation_is_noticed(tmp_path):
    path, content = tmp_path / "m.gguf", gguf(64, tensor_type=8, data=bytes(2 * 34))
    for size in range(len(content)):
        path.write_bytes(content[:size])
        with refused(str(path)):
            require_whole(path)
    path.write_bytes(content)
    require_whole(path)


def test_a_garbled_header_passes_or_is_named(tmp_path):
    path, chance, outcomes = tmp_path / "m.gguf", random.Random(4), set()
    for _ in range(500):
        content = bytearray(gguf())
        content[chance.randrange(4, 150)] = chance.randrange(256)
        path.write_bytes(content)
        try:
            outcomes.add(require_whole(path))
        except store.FleetError as error:
            outcomes.add("truncated" in str(error))
    assert outcomes == {None, True}
