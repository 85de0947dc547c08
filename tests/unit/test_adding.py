"""What `make add` chooses, and which file it edits. A script stands in for llama-fit-params, as in test_fit."""

import contextlib
import shutil

import jmespath
import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.pauses import Pauses
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings
from ansible_collections.gpufleet.lab.plugins.module_utils._models.hub import Hub
from ansible_collections.gpufleet.lab.plugins.module_utils._models.names import read_name
from ansible_collections.gpufleet.lab.plugins.module_utils._operate import vacancies
from ansible_collections.gpufleet.lab.plugins.module_utils._placement import quantisations
from ansible_collections.gpufleet.lab.plugins.module_utils._placement.best_fit import pinned_name, worth_trying
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding import inventory_file
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding.addition import HostRoom, choose
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding.inventory_file import InventoryFile
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding.request import AddRequest, listed_on
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding.shelves import read_shelves
from tests.rig import hub
from tests.rig.cache import REPOSITORY
from tests.support import deployed, gguf, refused
from tests.unit.test_fit import binary, card  # noqa: F401


def model(gb, **numbers):
    numbers = {f"llama.{key}": value for key, value in {"context_length": 131072, **numbers}.items()}
    return gguf(gb * 250_000, **{"general.architecture": "llama"}, **numbers)


def ladder(**numbers):
    sizes = {"Q2_K": 5, "Q4_K_M": 8, "Q8_0": 16, "F16": 30}
    return {f"M-{label}.gguf": model(gb, **numbers) for label, gb in sizes.items()}


@pytest.fixture
def add(binary, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(quantisations, "ram_mib", lambda: 64_000)
    monkeypatch.setattr(vacancies, "read_cards", lambda timeout: [])
    monkeypatch.setattr(vacancies, "read_flags", lambda *_: {})
    layout = Layout(tmp_path / "etc", tmp_path / "run", "root")

    def add(text, hosts, files=None, instances=None):
        rooms = {}
        with contextlib.closing(hub.Hub(files or ladder())) as server:
            for host, sizes in hosts.items():
                cards = [{**card(f"c{n}", gib), "address": f"0000:0{n}:00.0"} for n, gib in enumerate(sizes)]
                shelves = read_shelves(instances, cards, HostSettings("/m", None, True, [], jmespath.search), False)
                found = vacancies.Vacancies(binary, layout, cards, shelves.cards, None).for_model(
                    text, Hub(server.url, None)
                )
                rooms[host] = HostRoom(found, shelves.contexts, shelves.new, {})
        return choose(AddRequest.read(text, ""), rooms)

    add.layout = layout
    return add


@pytest.mark.parametrize(
    ("hosts", "host", "label", "context", "why"),
    [
        ({"a": [12], "b": [24], "c": []}, "b", "Q8_0", "64k", "the most bits"),
        ({"a": [12, 12]}, "a", "Q4_K_M", "32k", "the fewest cards"),
        ({"a": [10]}, "a", "Q4_K_M", "16k", "with a context of 32k, unless"),
        ({"a": [], "b": [8]}, "b", "Q2_K", "32k", "expect less"),
        ({"a": []}, "a", "Q4_K_M", "32k", "a CPU is fastest"),
    ],
)
def test_the_best_place_is_chosen_and_explained(add, hosts, host, label, context, why):
    made = add("o/M-GGUF", hosts)
    assert (made.host, made.path) == (host, ["shelf"])
    assert made.value["models"] == {"m": {"model": f"o/M-GGUF:{label}", "context": context}}
    assert made.value["cards"] == ("auto" if hosts[host] else "none")
    assert why in made.reasons[1]


def test_a_named_quantisation_is_kept_or_refused(add):
    assert add("hf.co/o/M-GGUF:f16", {"a": [24, 24]}).value["models"]["m"]["model"] == "hf.co/o/M-GGUF:f16"
    with refused("does not fit"):
        add("o/M-GGUF:F16", {"a": [24]})


def test_experts_in_ram_beat_two_bits(add, monkeypatch):
    monkeypatch.setattr(quantisations.Fitting, "_spill", lambda *_: {"choices": []})
    made = add("o/M", {"a": [8]}, ladder(expert_count=8))
    assert made.value["models"] == {"m": {"model": "o/M:Q4_K_M"}}
    assert "experts stay in the host's memory" in made.reasons[1]


def test_an_embedding_model_gets_its_option(add):
    made = add("o/E", {"a": [12]}, {"E-Q8_0.gguf": model(1, pooling_type=3)})
    options = {"embeddings": True, "pooling": "last"}
    assert made.value["models"]["e"] == {"model": "o/E:Q8_0", "context": "8k", "options": options}


def test_a_second_shelf_is_made_only_if_need_be(add):
    instances = {"shelf": {"cards": "c0", "context": "16k", "models": {"x": "/x.gguf"}}}
    made = add("o/M", {"a": [12, 24]}, instances=instances)
    assert (made.path, made.value) == (["shelf", "models", "m"], {"model": "o/M:Q4_K_M"})
    assert add("o/M", {"a": [8, 24]}, instances=instances).path == ["shelf2"]


def test_other_instances_and_pauses_count(add, binary, tmp_path):  # noqa: F811
    (file := tmp_path / "chat.gguf").write_bytes(model(10))
    other = deployed(str(binary), path=str(file), cards=["GPU-c0"], context=4096)
    add.layout.config_dir.mkdir()
    add.layout.write("chat", other)
    assert add("o/M", {"a": [24]}).model == "o/M:Q4_K_M"
    Pauses({}, {"GPU-c0": 4e9}).store(add.layout)
    with refused("make resume"):
        add("o/M", {"a": [24]})


def test_one_quantisation_is_tried_for_each_number_of_bits():
    labels = ["Q4_0", "Q4_K_M", "UD-Q4_K_XL", "IQ4_XS", "IQ3_XXS", "IQ3_M", "Q6_K", "UD-Q8_K_XL", "Q8_0", "BF16"]
    sizes = {f"M-{label}.gguf": number for number, label in enumerate(labels)}
    name = read_name("o/r@v2", "")
    assert [one.label for one in worth_trying(name, sizes)] == ["IQ3_M", "Q4_K_M", "Q6_K", "Q8_0"]
    assert pinned_name("o/r@v2", name, worth_trying(name, sizes)[0]) == "o/r:IQ3_M@v2"
    assert [one.label for one in worth_trying(name, {"M-F32.gguf": 4, "M-F16.gguf": 2})] == ["F16"]
    with refused("several"):
        worth_trying(name, {"A-Q4_0.gguf": 1, "B-Q4_0.gguf": 2})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" unsloth/Qwen3-8B-GGUF:Q4_K_M ", "qwen3-8b"),
        ("https://huggingface.co/o/Llama-3.2_GGUF/blob/main/x.gguf", "llama-3.2"),
        ("~/my models/Big One.IQ4_XS-00001-of-00002.gguf", "big-one"),
        ("/m/Q8_0.gguf", "model"),
    ],
)
def test_a_name_comes_from_the_model(text, name):
    assert AddRequest.read(text, "").name == name


def test_a_model_is_not_added_twice_nor_under_a_taken_name():
    instances = {"chat": {"model": "/a.gguf"}, "s": {"models": {"q": {"model": "o/Q:Q4_0", "alias": "qwen3:8b"}}}}
    listed = [*listed_on("desk", instances)]
    assert [one.key for one in AddRequest.read("hf.co/o/q", "").found_in(listed)] == ["q"]
    assert [one.instance for one in AddRequest.read("/a.gguf", "").found_in(listed)] == ["chat"]
    assert AddRequest.read("o/Q", "second").found_in(listed) == []
    for text, name in (("o/Q:Q8_0", ""), ("o/other", "qwen3:8b"), ("/chat.gguf", "")):
        with refused("on desk is another model", "NAME="):
            AddRequest.read(text, name).found_in(listed)
    with refused("Ollama's own names"):
        AddRequest.read("qwen3:8b", "")


def file_of(folder, host, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    hosts = InventoryManager(loader := DataLoader(), [str(folder)])
    return InventoryFile.of(host, HostVars(hosts, VariableManager(loader, hosts), loader))


HOSTS, OWN = "all:\n  hosts:\n    a:\n    b:\n", "llama_server_instances:\n  x: {model: /x.gguf}\n"
INLINE = "all:\n  hosts:\n    b:\n      {0}    a:\n      {0}".format(OWN.replace("\n  x", "\n        x"))


@pytest.mark.parametrize(
    ("files", "name", "keys"),
    [
        ({"hosts.yml": HOSTS}, "host_vars/a.yml", "llama_server_instances"),
        ({"hosts.yml": HOSTS, "host_vars/a.yaml": "x: 1\n"}, "host_vars/a.yaml", "llama_server_instances"),
        ({"hosts.yml": HOSTS, "group_vars/all.yml": OWN, "host_vars/a": OWN}, "host_vars/a", "llama_server_instances"),
        ({"hosts": "a\n", "group_vars/all.yml": OWN}, "group_vars/all.yml", "llama_server_instances"),
        ({"hosts.yml": INLINE}, "hosts.yml", "all.hosts.a.llama_server_instances"),
    ],
)
def test_the_file_that_counts_is_edited(tmp_path, files, name, keys):
    file = file_of(tmp_path, "a", files)
    file.write(file.edited(["s"], 1))
    assert jmespath.search(f"{keys}.s", yaml.safe_load((tmp_path / name).read_text())) == 1


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"hosts.yml": HOSTS, "group_vars/all.yml": OWN}, "with b"),
        ({"hosts": "a llama_server_instances='{\"x\": {}}'\n"}, "cannot be edited safely"),
        ({"hosts": "a\n", "host_vars/a.yml": 'llama_server_instances: "{{ mine }}"'}, "template"),
    ],
)
def test_a_file_that_cannot_be_edited_is_refused(tmp_path, files, why):
    with refused(why):
        file_of(tmp_path, "a", files).edited(["s"], 1)


def test_a_linked_file_stays_one_and_keeps_its_mode(tmp_path):
    (real := tmp_path / "real.yml").write_text(OWN)
    real.chmod(0o600)
    (link := tmp_path / "lab/host_vars/a.yml").parent.mkdir(parents=True)
    link.symlink_to(real)
    file = file_of(tmp_path / "lab", "a", {"hosts": "a\n"})
    file.write(file.edited(["s"], 1))
    assert (link.is_symlink(), real.stat().st_mode & 0o777, real.read_text()) == (True, 0o600, f"{OWN}  s: 1\n")


def test_the_quick_start_keeps_its_tracked_file(tmp_path, monkeypatch):
    shutil.copytree(
        REPOSITORY / "inventories/local", folder := tmp_path / "l", ignore=shutil.ignore_patterns("host_vars")
    )
    monkeypatch.setattr(inventory_file, "_QUICK_START", tracked := folder / "group_vars/all.yml")
    before = tracked.read_text()
    file = file_of(folder, "localhost", {})
    file.write(file.edited(["s"], 1))
    instances = {**yaml.safe_load(before)["llama_server_instances"], "s": 1}
    assert yaml.safe_load((folder / "host_vars/localhost.yml").read_text()) == {"llama_server_instances": instances}
    assert tracked.read_text() == before
    assert "/inventories/local/host_vars/" in (REPOSITORY / ".gitignore").read_text()
