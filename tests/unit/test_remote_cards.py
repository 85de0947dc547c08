"""remote_cards: the inventory, the head's arguments, the estimates, the keys and the workers' cache."""

import getpass
import os
import random
import shutil
import ssl
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.lab.plugins.filter._loans import loans as collect
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.last_change import read_last_change
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.layout import Layout, Supervised
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.record import Deployed
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.loan_cards import read_lent
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.loans import Loan, read_lenders
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.capacity import Demand, fit_on
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import Flag
from ansible_collections.gpufleet.lab.plugins.module_utils._model.remote import Lender, RemoteCard
from ansible_collections.gpufleet.lab.plugins.module_utils._placement import memory_needs
from ansible_collections.gpufleet.lab.plugins.module_utils._remote import borrowing, lending, network
from ansible_collections.gpufleet.lab.plugins.module_utils._remote.certificates import RENEW_DAYS, Keys
from ansible_collections.gpufleet.lab.plugins.module_utils._serving import checks
from ansible_collections.gpufleet.lab.plugins.module_utils._serving.deploy import change_to_note
from ansible_collections.gpufleet.lab.roles.llama_server.files.gpufleet_launcher.rpc import weights
from tests.support import refused

USER = getpass.getuser()
CARDS = [
    {"uuid": "GPU-a", "name": "NVIDIA GeForce RTX 3060", "address": "0000:01:00.0", "memory_mib": 12_000},
    {"uuid": "GPU-b", "name": "NVIDIA GeForce RTX 3090", "address": "0000:02:00.0", "memory_mib": 24_000},
]
SETTINGS = HostSettings("/models", None, True, [], None, hosts=["desk", "attic", "rack"])
REMOTE = RemoteCard("attic", "_w", "10.0.0.2", 9840, "certificate", "variant", "commit:a", "P40", 24_000, 1000)
FLAGS = {name: Flag(f"--{name}", 1, None, "X") for name in ("cache-ram", "tensor-split")}


def head(offered=(REMOTE,), **keys):
    given = {"model": "/m.gguf", "cards": "3060", "remote_cards": {"attic": "all"}, **keys}
    (server,) = read_servers("desk", {"giant": given}, {"cards": CARDS}, SETTINGS).servers
    return replace(server, lenders=[replace(lender, cards=list(offered)) for lender in server.lenders])


def stored(server):
    made = configure(server, Path("/bin/llama-server"), FLAGS, None, Path("/key"), None)
    return made.made_from({"instance": server.as_written})


def value_of(flag, server):
    argv = stored(server).launch.argv
    return [value for word, value in zip(argv, argv[1:]) if word == flag]


@pytest.fixture
def build(tmp_path):
    def build(source):
        (folder := tmp_path / source / "bin").mkdir(parents=True)
        for name in ("llama-server", "ggml-rpc-server"):
            (folder / name).touch()
        manifest = f'{{"format": 1, "inputs": {{"source": "{source}", "patches": []}}}}'
        (folder.parent / "manifest.json").write_text(manifest)
        return folder / "llama-server"

    return build


@pytest.mark.parametrize("cards", [["P40", "RTX 3090"], "P40, RTX 3090", "[P40,'RTX 3090']", [" P40 ", "RTX 3090"]])
def test_a_list_of_cards_however_it_is_typed(cards):
    assert read_lenders({"attic": cards}, "") == [Lender("attic", ["P40", "RTX 3090"])]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"remote_cards": ["attic"]}, "must name each host"),
        ({"remote_cards": "attic"}, "must name each host"),
        *(
            ({"remote_cards": {"attic": cards}}, "remote_cards.attic must be")
            for cards in (None, [], True, "none", "auto")
        ),
        ({"remote_cards": {"attic": ["cpu", "P40"]}}, "remote_cards.attic must be"),
        ({"remote_cards": {"attic": {}}}, "remote_cards.attic.where must be"),
        ({"remote_cards": {"atic": "all"}}, "Did you mean 'attic'"),
        ({"cards": "auto"}, "name its own cards"),
        ({"model": None, "models": {"a": "/a.gguf"}}, "give it one model"),
        ({"options": {"sm": "tensor"}}, "any split-mode but layer"),
        ({"options": {"rpc": "a:1"}}, "options.rpc"),
        ({"options": {"sleep_idle_seconds": 5}}, "make pause"),
    ],
)
def test_mistakes_are_refused(keys, said):
    with refused("llama_server_instances.giant.remote_cards", said):
        head(**keys)


def test_a_cpu_is_lent_only_by_name():
    def lent(selection, cards):
        ((_, found),) = read_lent(
            {"cards": cards}, replace(SETTINGS, loans=[Loan("desk", "giant", "attic", selection)])
        )
        return [card["uuid"] for card in found]

    assert (lent(["all"], CARDS), lent(["3090"], CARDS), lent(["cpu"], CARDS)) == (["GPU-a", "GPU-b"], ["GPU-b"], [])
    with refused("remote_cards.attic of desk", "write `cpu`"):
        lent(["all"], [])


def test_automatic_placement_leaves_lent_cards_alone():
    settings = replace(SETTINGS, loans=[Loan("rack", "giant", "desk", ["3090"])])
    (own,) = read_servers("desk", {"a": {"model": "/m.gguf", "cards": "auto"}}, {"cards": CARDS}, settings).servers
    assert own.cards == ["GPU-a"]


@pytest.mark.parametrize("seed", range(20))
def test_a_lender_reads_what_its_head_does_and_survives_anything_else(seed):
    dice = random.Random(seed)
    values = [None, True, 3090, "", "all", "ALL", "cpu", ["P40"], ["all", "x"], {"where": "a"}, {"x": 1}, [[]]]
    remote = {host: dice.choice(values) for host in dice.sample(SETTINGS.hosts, 2)}
    instances = {
        "giant": {"remote_cards": remote},
        "a": dice.choice(values),
        "b": {"remote_cards": dice.choice(values[:9])},
    }
    given = collect(
        {"desk": {"llama_server_instances": instances}, "rack": {"llama_server_instances": dice.choice(values)}}
    )
    loans = [Loan(**loan) for loan in given]
    assert [loan.lender for loan in loans] == list(remote)
    for loan in loans:
        if loan.selection:
            assert read_lenders({loan.lender: remote[loan.lender]}, "") == [Lender(loan.lender, loan.selection)]
        else:
            with refused():
                read_lenders({loan.lender: remote[loan.lender]}, "")


def test_every_device_is_named_with_a_local_card_last():
    two = (REMOTE, replace(REMOTE, name="_v"))
    assert value_of("--device", head(two)) == ["RPC0,RPC1,CUDA0"]
    assert (value_of("--device", head(cards="none")), value_of("--n-gpu-layers", head(cards="none"))) == (
        ["RPC0"],
        ["all"],
    )
    assert value_of("--device-draft", head(draft="/d.gguf")) == ["CUDA0"]
    assert (value_of("--cache-ram", head()), value_of("--cache-ram", head(options={"cache-ram": 9}))) == (["0"], ["9"])
    assert value_of("--cache-ram", head(remote_cards=None)) == []


def test_the_flag_check_names_no_worker(monkeypatch):
    asked = []
    monkeypatch.setattr(checks, "run", lambda argv, *_, **__: asked.append(argv) or SimpleNamespace(ok=True))
    for server in (head(), head(cards="none")):
        checks.check_flags(server, stored(server).launch, USER)
    assert [argv[argv.index("--device") + 1] for argv in asked] == ["CUDA0", "none"]
    assert not any("--rpc" in argv for argv in asked)


def test_only_what_ties_a_head_to_its_worker_restarts_it():
    made = stored(head())
    assert Deployed.from_record(made.record(), None) == made == stored(head([replace(REMOTE, link_mbit=100)]))
    for change in ({"variant": "next"}, {"port": 1}, {"authority": "other"}, {"address": "10.0.0.3"}):
        assert stored(head([replace(REMOTE, **change)])).stamp != made.stamp


def test_a_change_of_a_worker_alone_can_be_rolled_back(tmp_path):
    old, new, layout = stored(head()), stored(head([replace(REMOTE, variant="next")])), Layout(tmp_path, tmp_path, USER)
    applied = SimpleNamespace(changes=["giant"], found={"giant": SimpleNamespace(deployed=old)}, wanted={"giant": new})
    change_to_note(applied, "run").store(layout)
    assert read_last_change(layout).before == {"giant": old}


def test_the_longest_name_leaves_room_for_a_workers_socket():
    assert len(f"/run/gpufleet-llama/{Loan('desk', 'x' * 63, 'attic', []).worker_name('GPU-a')}/control") < 100


def test_a_host_that_is_left_out_lends_what_it_did(build):
    def alone(**keys):
        server = head((), **keys)
        return replace(server, lenders=[replace(lender, in_run=False) for lender in server.lenders])

    known = borrowing.with_known_workers(alone(remote_cards={"attic": ["ALL"]}), stored(head()), None)
    assert known.remote_cards == [REMOTE]
    borrowing.check_unit(known, build("commit:a"))
    with refused("commit:b", "Take attic into this run"):
        borrowing.check_unit(known, build("commit:b"))
    lost = Supervised("waiting", None, "lost", "the worker for P40 on attic cannot be reached", 1)
    assert [lender.delay for lender in borrowing.with_known_workers(alone(), stored(head()), lost).lenders] == [
        lost.why
    ]
    for server, before in ((alone(), None), (alone(remote_cards={"attic": "P40"}), stored(head()))):
        with refused("Run `make up` on desk and attic together"):
            borrowing.with_known_workers(server, before, None)


def test_a_split_needs_a_share_for_each_card(build):
    borrowing.check_unit(head(options={"tensor-split": "2,1"}), binary := build("commit:a"))
    with refused("a share for each of: P40 on attic, a card of its own"):
        borrowing.check_unit(head(options={"tensor-split": "1"}), binary)


def test_a_worker_keeps_the_builds_that_its_head_can_roll_back_to(build, monkeypatch):
    kept = {}
    monkeypatch.setattr(lending, "read_worker", kept.get)

    def lend(binary, in_use):
        order = lending.WorkerOrder(
            "_w", "desk", "giant", "P40", ["GPU-p"], 100, "a", "0.0.0.0", "c", binary, {}, in_use
        )
        kept["_w"], offer = lending.Terms("attic", None, 9840, [], None).worker(order, 9840, False)
        return offer.variant

    first = lend(build("a"), [])
    stamp, second = kept["_w"].stamp, lend(build("b"), [first])
    third = lend(newest := build("c"), [second])
    assert (list(kept["_w"].variants), kept["_w"].stamp) == ([second, third], stamp)
    assert (lend(newest, [third]), len(kept["_w"].variants), kept["_w"].cache_bytes) == (third, 2, 100 << 20)
    variant = kept["_w"].variants[third]
    assert (variant["argv"][1:], variant["environment"]["CUDA_VISIBLE_DEVICES"]) == (["--device", "CUDA0"], "GPU-p")


def test_the_estimate_counts_remote_cards(monkeypatch):
    monkeypatch.setattr(memory_needs, "estimate", lambda load, *_: dict.fromkeys(load.cards, 30_512))
    assert memory_needs.fit_warnings({"giant": stored(head())}, CARDS, USER) == []
    (warning,) = memory_needs.fit_warnings({"giant": stored(head(options={"tensor-split": "9,1"}))}, CARDS, USER)
    assert warning.startswith("P40 on attic has 24,000 MiB")
    assert "needs 27,768" in warning
    demand = Demand({4096: 30_000, 8192: 35_500}, 768)
    assert (fit_on(demand, [("a", 24_000), ("b", 12_000)])["context"], fit_on(demand, [("b", 12_000)])) == (4096, None)


def test_a_slow_network_is_told_with_its_load_time(monkeypatch):
    assert network.slow_network([(20e9, 10_000)], 10_000) is None
    assert "1,000 Mbit/s, so expect about 3 min" in network.slow_network([(20e9, 10_000)], 1000)
    assert "perhaps 1,000 Mbit/s" in network.slow_network([(20e9, None)], 2500)
    monkeypatch.setattr(memory_needs, "link_mbit", lambda: 100)
    (warning,) = memory_needs.network_warning(head(), CARDS)
    assert all(part in warning for part in ("up to 25.2 GB", "36 min", "Raise its start_timeout"))


@pytest.mark.parametrize(
    ("file", "text", "mbit"), [("speed", "2500", 2500), ("speed", "-1", None), ("wireless", "", 200)]
)
def test_the_link_is_that_of_the_default_route(tmp_path, file, text, mbit):
    rows = [("br9", "0000A8C0", 0, "00FFFFFF"), ("wlan1", "0" * 8, 600, "0" * 8), ("eno1", "0" * 8, 100, "0" * 8)]
    table = "".join(
        f"{name}\t{to}\t0101A8C0\t0003\t0\t0\t{metric}\t{mask}\t0\t0\t0\n" for name, to, metric, mask in rows
    )
    for path, content in (("proc/net/route", table), (f"sys/class/net/eno1/{file}", text)):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(content)
    assert network.link_mbit(tmp_path) == mbit


def shake_hands(client, server, trusted_by_server):
    contexts = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    contexts[0].check_hostname, contexts[0].verify_mode = False, ssl.CERT_NONE
    contexts[1].verify_mode = ssl.CERT_REQUIRED
    contexts[1].load_verify_locations(cadata=trusted_by_server)
    for context, identity in zip(contexts, (client, server)):
        context.load_cert_chain(identity)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = contexts[0].wrap_bio(back, there), contexts[1].wrap_bio(there, back, server_side=True)
    for end in ends:
        with pytest.raises(ssl.SSLWantReadError):
            end.do_handshake()
    for end in ends:
        end.do_handshake()


def test_keys_are_private_renewed_in_time_and_good_for_one_end(tmp_path):
    keys, other = Keys(tmp_path / "ours"), Keys(tmp_path / "theirs")
    assert keys.why_due("head", USER) == "it has none"
    keys.renew("head", USER, RENEW_DAYS - 1)
    authority = keys.authority()
    assert ("ends within" in keys.why_due("head", USER), "PRIVATE" in authority) == (True, False)
    for one, end in ((keys, "head"), (keys, "worker"), (other, "head")):
        one.renew(end, USER)
    assert (keys.why_due("head", USER), keys.authority()) == (None, authority)
    assert sorted(file.stat().st_mode & 0o777 for file in keys.folder.iterdir()) == [0o600, 0o640, 0o640]
    shake_hands(keys.identity("head"), keys.identity("worker"), authority)
    for stranger in (other.identity("head"), keys.identity("worker")):
        with pytest.raises(ssl.SSLCertVerificationError):
            shake_hands(stranger, keys.identity("worker"), authority)
    shutil.copy(other.identity("head"), keys.identity("head"))
    assert keys.why_due("head", USER) == "it is damaged"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    disk = SimpleNamespace(free=1 << 40)
    monkeypatch.setattr(weights.shutil, "disk_usage", lambda _: disk)

    def load(limit, files, ends_well=True, free=1 << 40, model="m"):
        """Gives the files that a load with this limit finds. It then writes more."""
        disk.free, one = 1 << 40, weights.WeightCache(tmp_path, limit, model)
        one.open()
        found, disk.free = sorted(file.name for file in (tmp_path / "rpc").iterdir()), free
        for name in files:
            (tmp_path / "rpc" / name).write_bytes(bytes(10))
            os.utime(tmp_path / "rpc" / name, (ord(name), ord(name)))
            one.trim()
            disk.free = 1 << 40
        if ends_well:
            one.seal()
        return found

    return load


def test_the_weight_cache_stays_within_its_limit(cache):
    assert (cache(30, "ab"), cache(30, "cd"), cache(30, ""), cache(0, "")) == ([], ["a", "b"], ["a", "b", "c"], [])
    assert (cache(30, "ab"), cache(30, "", model="another")) == ([], [])


def test_the_weight_cache_trusts_no_file_that_may_be_cut(cache, tmp_path):
    cache(99, "ab")
    cache(99, "c", ends_well=False)
    (tmp_path / "rpc/b").write_bytes(bytes(5))
    assert cache(99, "de", free=0) == ["a"]
    assert cache(99, "") == []
