import contextlib
import email.utils
import hashlib
import os
import random
import shutil
import struct
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._models import download, headers, ledger, store
from ansible_collections.gpufleet.lab.plugins.module_utils._models.gguf import read_header, require_whole
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.spec import read_model
from ansible_collections.gpufleet.lab.plugins.module_utils._models.web import Web
from tests.rig import hub
from tests.support import gguf, refused

WHOLE = gguf(100_000)
SUM = hashlib.sha256(WHOLE).hexdigest()
PARTS = {f"Q4/m-0000{part}-of-00002.gguf": gguf(64 * part) for part in (1, 2)}


@pytest.fixture
def server():
    with contextlib.closing(hub.Hub({"m.gguf": WHOLE, **PARTS})) as made:
        made.gated = True
        yield made


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    made = []
    monkeypatch.setattr(time, "sleep", made.append)
    return made


@pytest.fixture
def get(tmp_path, server):
    def get(token="hf_secret", **keys):
        model = read_model(keys, "a.model", str(tmp_path))
        store.Fetcher([model], tmp_path, Hub(server.url, token), None)(lambda progress: None)
        assert store.pending([model], store.Ledger(tmp_path)) == []
        return Path(model.path)

    return get


@pytest.mark.parametrize("states_length", [True, False])
@pytest.mark.parametrize(("resumes", "last"), [(True, 3000), (False, 2000)])
def test_a_broken_download_goes_on(server, get, resumes, last, states_length):
    server.cuts, server.resumes, server.states_length = [1000, 2000], resumes, states_length
    assert get(url=f"{server.url}/files/m.gguf", sha256=f"sha256:{SUM.upper()}").read_bytes() == WHOLE
    assert [(span.split("-")[0], token) for _, span, token in server.requests] == [
        (f"bytes={start}", None) for start in (0, 1000, last)
    ]


def test_a_server_that_cannot_resume_and_keeps_cutting_is_given_up(server, get):
    server.cuts, server.resumes = [*range(1000, 99000, 1000)], False
    with refused("cannot resume"):
        get(url=f"{server.url}/files/m.gguf", sha256=SUM)
    assert len(server.requests) == 5


@pytest.mark.parametrize("piece", [100_000, len(WHOLE) // 2, len(WHOLE)])
def test_a_large_file_comes_in_bounded_ranges(server, get, monkeypatch, piece):
    server.largest_piece = piece
    monkeypatch.setattr(download, "_PIECE_BYTES", piece)
    assert get(hf_repo="owner/repo", file="m.gguf").read_bytes() == WHOLE


def test_rate_limits_are_waited_out(server, get, waits):
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    server.limits = [{"Retry-After": "7"}, {"RateLimit": '"api";r=0;t=211'}, {"Retry-After": date}, {}]
    assert get(hf_repo="owner/repo", file="m.gguf").read_bytes() == WHOLE
    assert waits == [7, 211, pytest.approx(100, abs=5), 30]


def test_a_long_rate_limit_is_named(server, get):
    server.limits = [{"Retry-After": "3600"}]
    with refused("3600 s", "llama_server_hf_token"):
        get(url=f"{server.url}/files/m.gguf", sha256=SUM)


@pytest.mark.parametrize("pin", [{"sha256": SUM}, {"revision": hub.COMMIT}])
def test_a_whole_model_needs_neither_its_checksums_nor_the_hub(server, get, tmp_path, pin):
    path = get(hf_repo="owner/repo", file="m.gguf", **pin)
    (tmp_path / ".checksums.json").write_text("")
    server.close()
    assert get(hf_repo="owner/repo", file="m.gguf", **pin) == path


def test_the_same_file_under_another_revision_is_not_fetched_again(server, get):
    first = get(hf_repo="owner/repo", file="m.gguf")
    assert get(hf_repo="owner/repo", file="m.gguf", revision=hub.COMMIT).samefile(first)


def test_a_rerun_neither_downloads_nor_hashes(server, get, monkeypatch):
    path = get(url=f"{server.url}/files/m.gguf", sha256=SUM)
    monkeypatch.setattr(ledger, "hash_file", None)
    assert get(url=f"{server.url}/files/m.gguf", sha256=SUM) == path
    assert len(server.requests) == 1


def test_a_damaged_download_is_fetched_again(server, get):
    get(url=f"{server.url}/files/m.gguf", sha256=SUM).write_bytes(WHOLE[:-1])
    assert get(url=f"{server.url}/files/m.gguf", sha256=SUM).read_bytes() == WHOLE


@pytest.mark.parametrize("source", ["url", "hub", "pinned"])
@pytest.mark.parametrize("own", [gguf(64), WHOLE[:-1] + b"x"], ids=["another size", "the same size"])
def test_the_owners_file_in_a_downloads_place_is_kept(server, get, source, own):
    on_hub = {"hf_repo": "owner/repo", "file": "m.gguf"}
    keys = {
        "url": {"url": f"{server.url}/files/m.gguf", "sha256": SUM},
        "hub": on_hub,
        "pinned": {**on_hub, "sha256": SUM},
    }
    (path := get(**keys[source])).write_bytes(own)
    os.utime(path, (1, 1))
    for _ in range(2):
        with refused("a.model", f"{path} is not the file that the inventory names", "delete it"):
            get(**keys[source])
    assert path.read_bytes() == own
    path.unlink()
    assert get(**keys[source]).read_bytes() == WHOLE


def test_the_owners_file_is_not_copied_over_from_the_controller(tmp_path):
    model = read_model({"controller": "/m.gguf", "sha256": SUM}, "a.model", str(tmp_path))
    (path := Path(model.path)).parent.mkdir(parents=True)
    path.write_bytes(gguf(64))
    with refused("is not the file that the inventory names"):
        store.pending([model], store.Ledger(tmp_path))


@pytest.mark.parametrize("fault", ["416", "outage"])
@pytest.mark.parametrize("on_hub", [True, False])
def test_a_stray_refusal_or_minutes_without_a_network_cost_no_byte(server, get, waits, fault, on_hub):
    server.cuts = [300_000, fault]
    keys = {"hf_repo": "owner/repo", "file": "m.gguf"} if on_hub else {"url": f"{server.url}/files/m.gguf"}
    assert get(**keys, sha256=SUM).read_bytes() == WHOLE
    assert (server.sent < len(WHOLE) + 2000, sum(waits) > 300) == (True, fault == "outage")


def test_a_listing_outlasts_a_short_outage_and_a_dead_server_is_soon_given_up(server, get, waits):
    server.outage = 4
    assert (get(hf_repo="owner/repo", file="m.gguf").exists(), sum(waits) > 6) == (True, True)
    waits.clear()
    server.close()
    with refused("Run again to go on"):
        get(url=f"{server.url}/files/m.gguf", sha256="1" * 64)
    assert sum(waits) < 40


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
    with refused("is gated", "llama_server_hf_token"):
        get(token=None, hf_repo="owner/repo", file="m.gguf", sha256=SUM)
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


@pytest.mark.parametrize(
    "start",
    [b"GGUF", b"GGUF\3", b"GGUF" + struct.pack("<IQQQ", 3, 1, 1, 1) + b"k" + struct.pack("<IIQ", 9, 8, 2**31)],
    ids=["zeros", "a version", "2^31 strings"],
)
def test_zeros_are_no_model_and_are_not_read_on(tmp_path, start):
    with (tmp_path / "m.gguf").open("wb") as file:
        file.write(start)
        file.truncate(40 << 30)
    began = time.process_time()
    with refused("damaged in its header"):
        require_whole(tmp_path / "m.gguf")
    assert time.process_time() - began < 1


@pytest.mark.parametrize("resumes", [True, False])
def test_a_header_is_fetched_alone_and_passes_for_the_file(server, tmp_path, monkeypatch, resumes):
    monkeypatch.setattr(headers, "_FIRST_BYTES", 16)
    server.resumes = resumes
    part = download.Download(f"{server.url}/files/m.gguf", tmp_path / "m.gguf", SUM)
    with headers.without_weights([part], Web()) as (stub,):
        assert (stub.stat().st_size, read_header(stub).tensors) == (len(WHOLE), {"weight": 400_000})
    assert (stub.exists(), server.sent < 1000 or not resumes) == (False, True)
