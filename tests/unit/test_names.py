"""Models as people name them."""

import contextlib
import random
from pathlib import Path

import jmespath
import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.entries import short_names
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.names import choose, projector_for, read_name
from ansible_collections.gpufleet.lab.plugins.module_utils._models.resolving import resolve_all
from tests.rig import hub
from tests.support import gguf, refused

SIZES = {
    "README.md": 1,
    "M-Q4_K_M.gguf": 5 * 10**9,
    "M-UD-Q4_K_XL.gguf": 5 * 10**9,
    "M-Q4_0.gguf": 4 * 10**9,
    "M-IQ4_XS.gguf": 4 * 10**9,
    "M-BF16.gguf": 16 * 10**9,
    "Q8_0/M-Q8_0-00001-of-00002.gguf": 5 * 10**9,
    "Q8_0/M-Q8_0-00002-of-00002.gguf": 4 * 10**9,
    "Q6_K/M-Q6_K-00001-of-00002.gguf": 10**9,
    "M-Q2_K.gguf": 3 * 10**9,
    "old/M-Q2_K.gguf": 3 * 10**9,
    "mtp-M-Q4_0.gguf": 10**8,
    "imatrix.gguf": 10**6,
    "mmproj-F32.gguf": 2 * 10**9,
    "mmproj-F16.gguf": 10**9,
}


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("o/r", "M-Q4_K_M.gguf"),
        ("o/r:q4_k_m", "M-Q4_K_M.gguf"),
        ("hf.co/o/r:Q4_0", "M-Q4_0.gguf"),
        ("o/r:Q4_K_XL", "M-UD-Q4_K_XL.gguf"),
        ("o/r:Q8_0", "Q8_0/M-Q8_0-00001-of-00002.gguf"),
        ("o/r:mtp-M-Q4_0.gguf", "mtp-M-Q4_0.gguf"),
        ("o/r/old/M-Q2_K.gguf", "old/M-Q2_K.gguf"),
        ("o/r:M-Q2_K.gguf", "M-Q2_K.gguf"),
        ("https://huggingface.co/o/r/", "M-Q4_K_M.gguf"),
        ("https://huggingface.co/o/r/tree/main/Q8_0", "Q8_0/M-Q8_0-00001-of-00002.gguf"),
        ("https://huggingface.co/o/r/blob/main/Q8_0/M-Q8_0-00002-of-00002.gguf", "Q8_0/M-Q8_0-00001-of-00002.gguf"),
        ("https://huggingface.co/o/r/resolve/main/M%2DBF16.gguf?download=true", "M-BF16.gguf"),
        ("huggingface.co/o/r?show_file_info=M-IQ4_XS.gguf", "M-IQ4_XS.gguf"),
    ],
)
def test_a_name_gives_its_file(text, file):
    name = read_name(text, "model")
    assert (name.repository, name.revision, choose(name, SIZES).file) == ("o/r", "main", file)


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("o/r:F16", ["has no 'F16'", "BF16 (16.0 GB)", "Q8_0 (9.0 GB)"]),
        ("o/r:Q4", ["has no 'Q4'", "Q4_K_M (5.0 GB)"]),
        ("o/r:Q6_K", ["has no 'Q6_K'"]),
        ("o/r:Q2_K", ["several", "old/M-Q2_K.gguf (3.0 GB)"]),
        ("qwen3:8b", ["model must be", "Ollama"]),
        ("models/chat.gguf", ["starts with / or ~/"]),
        ("https://files.invalid/chat.gguf", ["sha256"]),
    ],
)
def test_an_unclear_name_says_what_there_is(text, phrases):
    with refused(*phrases):
        choose(read_name(text, "model"), SIZES)


@pytest.mark.parametrize("text", ["o/r:Q4_0@v2", "hf.co/o/r/blob/v2/M-Q4_0.gguf"])
def test_a_revision(text):
    assert read_name(text, "model").revision == "v2"


def test_the_nearest_projector_goes_with_a_model():
    split = choose(read_name("o/r:Q8_0", "model"), SIZES)
    assert projector_for(split, SIZES).file == "mmproj-F16.gguf"
    assert projector_for(split, {**SIZES, "Q8_0/mmproj-Q8_0.gguf": 1}).file == "Q8_0/mmproj-Q8_0.gguf"


def test_a_tag_never_gives_another_quantisation():
    dice, labels, found = random.Random(16), ["Q4_K", "Q4_K_M", "Q4_K_S", "IQ4_K", "F16", "BF16", "Q4_0", "Q4_0_4_8"], 0
    for _ in range(500):
        present, tag = dice.sample(labels, 3), dice.choice(labels)
        files = {
            f"{dice.choice(['', 'a/'])}m{dice.choice('-._')}{dice.choice([one, one.lower()])}.gguf": one
            for one in present
        }
        try:
            got = files[choose(read_name(f"o/r:{tag}", "model"), dict.fromkeys(files, 1)).file]
        except FleetError:
            got = None
        assert got == (tag if tag in present else None)
        found += bool(got)
    assert found > 100


@pytest.fixture
def server():
    with contextlib.closing(hub.Hub({"M-Q4_K_M.gguf": gguf(), "mmproj-F16.gguf": gguf(128)})) as made:
        yield made


@pytest.fixture
def files(server, tmp_path):
    def files(**instance):
        meanings = resolve_all(short_names({"a": instance}, True), tmp_path, Hub(server.url, None), keep=True)
        settings = HostSettings("/m", None, True, [], jmespath.search, meanings=meanings)
        return read_servers("here", {"a": instance}, {}, settings).servers[0].files

    return files


def test_a_name_is_resolved_once_and_pinned(server, files):
    model, projector = first = files(model="o/r")
    assert (model.path, projector.file) == (f"/m/o/r/{hub.COMMIT}/M-Q4_K_M.gguf", "mmproj-F16.gguf")
    assert len(model.sha256[0]) == 64
    server.close()
    assert files(model="o/r") == first
    assert [file.where for file in files(models={"x": {"model": "o/r", "mmproj": "none"}})] == [
        "llama_server_instances.a.models.x.model"
    ]


def test_a_gated_repository_asks_for_the_token(server, files):
    server.gated = True
    with refused("llama_server_instances.a.model", "is gated", "llama_server_hf_token"):
        files(model="o/r")


@pytest.mark.parametrize("model", ["~/x.gguf", {"path": "~/x.gguf"}])
def test_home_is_that_of_the_user_who_logged_in(files, monkeypatch, model):
    monkeypatch.setenv("SUDO_USER", "daemon")
    assert files(model=model)[0].path == str(Path("~daemon/x.gguf").expanduser())


@pytest.mark.parametrize(
    ("name", "files", "meant"),
    [
        (
            "B-2B-Q4_K_M.gguf",
            "B-2B-Q4_K_M B-7B-Q4_K_M mmproj-B-7B-f16 mmproj-B-2B-Q8_0",
            "B-2B-Q4_K_M mmproj-B-2B-Q8_0",
        ),
        ("B-2B-Q4_K_M.gguf", "B-2B-Q4_K_M B-7B-Q4_K_M mmproj-B-7B-f16", "B-2B-Q4_K_M"),
        ("Q4_K_M", "M-Q4_K_M mmproj-F16 mmproj-M-f16", "M-Q4_K_M mmproj-M-f16"),
        ("latest", "M-Q4_K_M-imatrix M-F16 imatrix", "M-Q4_K_M-imatrix"),
    ],
)
def test_crowded_repositories(name, files, meant):
    sizes = {f"{file}.gguf": 1 for file in files.split()}
    model = choose(read_name(f"o/r:{name}", "model"), sizes)
    assert [one.file[:-5] for one in (model, projector_for(model, sizes)) if one] == meant.split()


@pytest.mark.parametrize(
    ("tag", "files", "meant"),
    [
        (":Q4_K_M", "m-q4_k_m-00001-of-00002 m-q4_k_m-00002-of-00002 m-q4_k_m m-q8_0", "m-q4_k_m"),
        ("/m-q4_k_m-00001-of-00002.gguf", "m-q4_k_m-00001-of-00002 m-q4_k_m-00002-of-00002 m-q4_k_m", None),
        ("", "m-Q8_0 m-UD-Q4_K_M m-Q4_K_M", "m-Q4_K_M"),
        ("", "m-Q8_0 m-UD-Q4_K_M m-F16", "m-UD-Q4_K_M"),
        ("", "m-Q8_0 m-Q2_K m-F16", "m-Q8_0"),
        (":Q8_0", "m-Q8_0 m-BF16 MTP/small-Q8_0-MTP MTP/small-F16-MTP", "m-Q8_0"),
        (":Q4_K_M", "m-Q8_0 m-MTP-Q4_K_M", "m-MTP-Q4_K_M"),
        (":Q6_K", "m-Q8_0 MTP/m-Q6_K", "MTP/m-Q6_K"),
    ],
)
def test_names_that_llama_cpp_takes(tag, files, meant):
    sizes = {f"{file}.gguf": 10**8 if "small" in file else 5 * 10**9 for file in files.split()}
    assert choose(read_name(f"hf.co/o/r{tag}", "model"), sizes).file == (f"{meant}.gguf" if meant else tag[1:])


def test_prediction_layers_alone_are_no_model():
    with refused("has no 'F16'"):
        choose(read_name("o/r:F16", "model"), {"m-Q8_0.gguf": 5 * 10**9, "MTP/m-F16-MTP.gguf": 10**8})


@pytest.mark.parametrize("switch", [{"no-mmproj": True}, {"--no_mmproj_auto": None}, {"mmproj-auto": "off"}])
def test_the_switch_leaves_the_projector_out(files, switch):
    assert [file.file for file in files(model="o/r", options=switch)] == ["M-Q4_K_M.gguf"]
    assert len(files(models={"x": "o/r"}, options=switch)) == 1
    assert len(files(model="o/r", options={"no-mmproj": False})) == 2
    with refused("both mmproj and options.no-mmproj"):
        files(model="o/r", mmproj="/p.gguf", options={"no-mmproj": True})


def test_a_name_keeps_its_meaning_while_its_file_is_there(server, files, tmp_path):
    first = files(model="o/r:Q4_K_M")
    (path := tmp_path / first[0].path.removeprefix("/m/")).parent.mkdir(parents=True)
    path.touch()
    server.commit = "1" * 40
    files(model="o/other")
    assert files(model="o/r:Q4_K_M") == first
    path.unlink()
    files(model="o/other")
    assert files(model="o/r:Q4_K_M")[0].revision == server.commit


DRAFTERS = ["mtp-gemma-4-12B-it.gguf", "MTP/mtp-gemma-4-12B-it-Q8_0.gguf", "dflash-gemma-4-12B-it-Q8_0.gguf"]
WHOLE = ["gemma-4-12B-it-qat-UD-Q4_K_XL.gguf", "gemma-4-12B-it-qat-Q8_0.gguf"]


@pytest.mark.parametrize(
    ("present", "keys", "draft"),
    [
        (DRAFTERS, {"draft": "o/r:Q8_0"}, DRAFTERS[1]),
        (DRAFTERS[:1], {"draft": "o/r"}, DRAFTERS[0]),
        (DRAFTERS, {"draft": f"o/r/{DRAFTERS[0]}"}, DRAFTERS[0]),
        (DRAFTERS, {"draft": "o/r:Q8_0", "options": {"spec-type": "draft-dflash"}}, DRAFTERS[2]),
        (DRAFTERS, {"draft": "o/r:Q8_0", "options": {"spec_type": ["draft-simple", "ngram-mod"]}}, WHOLE[1]),
        ([], {"draft": "o/r:Q8_0"}, WHOLE[1]),
        (DRAFTERS, {"options": {"spec-type": "draft-mtp"}}, DRAFTERS[1]),
        (DRAFTERS, {"options": {"spec-type": "draft-mtp"}, "draft": "none"}, None),
        (DRAFTERS[2:], {"options": {"spec-type": "draft-mtp"}}, None),
        (DRAFTERS, {}, None),
    ],
)
def test_a_repositorys_drafter_is_taken_and_recorded(server, files, present, keys, draft):
    server.files = {name: gguf(640) for name in WHOLE} | {name: gguf() for name in present}
    found = files(model="o/r:UD-Q4_K_XL", **keys)
    assert [file.file for file in found] == [WHOLE[0], *filter(None, [draft])]
    server.close()
    assert files(model="o/r:UD-Q4_K_XL", **keys) == found
