"""One model over three hosts: the real llama-server, workers, tunnel and gateway. Only the cards are played."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests import simulator
from tests.rig import governor
from tests.rig.cache import run
from tests.rig.host import CURRENT, SITE
from tests.rig.load import Load
from tests.support import ansible, eventually

UNIT = ("attic", "desk", "cpu")
OTHER, LENT = (card["uuid"] for card in simulator.load("desk")["cards"])
URL, KEY, KEYS = "http://10.89.7.10:8800/v1", "k3y", "/etc/gpufleet/llama-server/.state/tunnel"
GIANT = {
    "model": "/srv/real/model.gguf",
    "environment": {"GGML_BACKEND_PATH": "/srv/real/simulated-cuda.so"},
    "cards": ["GTX 1070"],
    "remote_cards": {"desk": "RTX 3060", "cpu": "cpu"},
    "host": "0.0.0.0",
    "api_key": KEY,
    # A lender reads remote_cards also where the head is left out, and so has no facts.
    "context": "{{ 1024 if ansible_facts.gpu.cards else 512 }}",
    "options": {"threads": 1},
}
OWN_BUILD = {"llama_server_binary": "/srv/{{ release | default('rpc') }}/bin/llama-server"}
GATEWAY = {"enabled": True, "host": "0.0.0.0", "port": 8800, "api_keys": [KEY]}
VARIABLES = {
    "attic": {**OWN_BUILD, "llama_server_instances": {"giant": GIANT}},
    "desk": {**OWN_BUILD, "gpu_cooling_mode": "control", "gpu_cooling_cards": {"all": {"rest_seconds": 2}}},
    "cpu": {f"llama_gateway_{name}": value for name, value in GATEWAY.items()},
}
# Another commit, as far as its manifest tells.
NEXT = 'cp -a /srv/rpc /srv/newer; sed -i \'s/"source": "/&newer-/\' /srv/newer/manifest.json'
# For 12 s, try each port on loopback that the collection's users open. A worker would wait for a request.
SPY = """
import json, pwd, socket, time
seen, end = {}, time.time() + 12
while time.time() < end:
    for row in [line.split() for line in open("/proc/net/tcp")][1:]:
        if row[3] == "0A" and row[1].startswith("0100007F") and "gpufleet" in pwd.getpwuid(int(row[7])).pw_name:
            try:
                socket.create_connection(("127.0.0.1", int(row[1][9:], 16)), 5).recv(1)
            except TimeoutError:
                seen[row[1]] = "open"
            except OSError:
                pass
            seen.setdefault(row[1], "closed")
    time.sleep(0.02)
print(json.dumps(seen))
"""


class Lab:
    def __init__(self, hosts, folder):
        self.hosts, self.folder = hosts, folder
        (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": dict.fromkeys(UNIT)}}))
        (folder / "host_vars").mkdir()
        self.write()

    def write(self, **changes):
        attic = {**VARIABLES["attic"], "llama_server_instances": {"giant": {**GIANT, **changes}}}
        for name, variables in {**VARIABLES, "attic": attic}.items():
            (self.folder / f"host_vars/{name}.json").write_text(json.dumps(variables))

    def play(self, playbook, *words, on=UNIT):
        inventories = ("-i", self.hosts["cpu"].inventory, "-i", self.folder / "hosts.json")
        return ansible("ansible-playbook", *inventories, "--limit", ",".join(on), *words, playbook)

    def serve(self, *words, on=UNIT):
        return self.play(SITE, "--tags", "llama_server", *words, on=on)

    def report(self, playbook, variable, *words):
        run = self.play(f"playbooks/{playbook}.yml", *words, "-e", f"{variable}={self.folder}/report.json")
        assert run.code == 0, run.output
        return json.loads((self.folder / "report.json").read_text())["hosts"]

    def states(self):
        """Of the head, of desk's worker, and in the gateway."""
        seen = self.report("status", "gpufleet_status_file")
        (worker,) = seen["desk"]["workers"].values()
        (replica,) = (one for one in seen["cpu"]["gateway"]["replicas"] if one["host"] == "attic")
        return seen["attic"]["instances"]["giant"]["state"], worker["state"], replica["state"]

    def workers(self, host="desk"):
        return self.hosts[host].infra.run("pgrep -x ggml-rpc-server").stdout.split()

    def builds(self):
        found = {"attic": self.hosts["attic"].pids(), "desk": self.workers(), "cpu": self.workers("cpu")}
        return {self.hosts[name].sh("readlink /proc/%s/exe", *pids).split("/")[2] for name, pids in found.items()}


def text(model="giant"):
    client = openai.OpenAI(base_url=URL, api_key=KEY, max_retries=0, timeout=90)
    messages = [{"role": "user", "content": "Tell me about the sea."}]
    return (
        client.chat.completions.create(model=model, messages=messages, max_tokens=40, temperature=0)
        .choices[0]
        .message.content
    )


def answers():
    """The gateway's own error counts as none. No answer at all fails the test."""
    try:
        return bool(text())
    except openai.InternalServerError:
        return False


def cut_off(load):
    """Requests that failed in any way but the gateway's refusal to take them."""
    return [request for request in load.faults if "Every replica of this model is down" not in request.fault]


@contextlib.contextmanager
def fault():
    """A request gets an error while it lasts, and the model is back within a minute of its end."""
    began = time.monotonic()
    yield lambda: (answers(), time.monotonic() - began < 45) == (False, True)
    eventually(answers, 60)


@pytest.fixture(scope="module")
def lab(hosts, real_server, tmp_path_factory):
    lab = Lab(hosts, tmp_path_factory.mktemp("rpc"))
    before = hosts["rack"].manifest()
    assert lab.play(SITE, "--tags", "llama_cpp", on=["cpu", "rack"]).changed > 0
    assert hosts["rack"].manifest() == before
    hosts["cpu"].sh(f"mkdir -p /srv/rpc; cp -a {CURRENT}/bin {CURRENT}/manifest.json /srv/rpc")
    hosts["cpu"].sh("cp /srv/real/bin/libgomp.so.1 /srv/rpc/bin")
    run("podman", "cp", "gpufleet-cpu:/srv/rpc", lab.folder / "rpc")
    for name in ("attic", "desk"):
        run("podman", "cp", lab.folder / "rpc", f"gpufleet-{name}:/srv")
    governor.plug_in(hosts["desk"], LENT, OTHER)
    yield lab
    hosts["desk"].sh("rm -f /etc/gpufleet/llama-server/.state/pauses.json")
    for name in UNIT:
        hosts[name].sh("rm -rf /srv/rpc /srv/newer")
    assert hosts["desk"].role("gpu_cooling", gpu_cooling_mode="off").code == 0
    restored = hosts["cpu"].play(
        SITE, "--skip-tags", "gpu_cooling", "-e", "llama_gateway_state=absent", others=[hosts["attic"], hosts["desk"]]
    )
    assert restored.code == 0, restored.output
    left = (
        "ls -d /etc/gpufleet/llama-server/_* /etc/systemd/system/*@_* /var/cache/gpufleet-llama/_*; pgrep haproxy; true"
    )
    assert [hosts[name].sh(f"({left}) 2>/dev/null") for name in UNIT] == ["", "", ""]


def test_three_hosts_give_the_text_of_one_and_a_rerun_changes_nothing(hosts, lab):
    assert "Run `make up` on attic and desk together" in lab.serve(on=["attic"]).error
    first = lab.play(SITE, "--tags", "gpu_cooling,llama_server,llama_gateway", "-vvv", "--diff")
    assert (first.changed > 0, "PRIVATE KEY" in first.output) == (True, False)
    assert text() == text("smollm2")
    assert (
        hosts["attic"].sh("xargs -0 < /proc/%s/cmdline", *hosts["attic"].pids()).count("--device RPC0,RPC1,CUDA0") == 1
    )
    assert f"CUDA_VISIBLE_DEVICES={LENT}\0" in hosts["desk"].sh("cat /proc/%s/environ", *lab.workers())
    assert hosts["desk"].sh("ps -o user:20= -p %s", *lab.workers()) == "gpufleet-worker"
    assert lab.serve().changed == 0
    assert lab.states() == ("serving", "serving", "ready")


def test_only_the_tunnel_listens_beyond_loopback_and_it_refuses_strangers(hosts, lab):
    attic, desk = hosts["attic"], hosts["desk"]
    for host, expected in ((desk, {"0.0.0.0:9840"}), (attic, set())):
        rows = [line.split() for line in host.sh("ss -Hltnp").splitlines() if "ggml-rpc" in line or "haproxy" in line]
        assert {row[3] for row in rows if not row[3].startswith("127.0.0.1:")} == expected
    attic.sh("cd /tmp; openssl req -x509 -newkey rsa:2048 -nodes -subj '/CN=gpufleet head' -keyout key -out crt")
    attic.sh("cat /tmp/key /tmp/crt > /tmp/other.pem")
    question = json.dumps(dict.fromkeys(("worker", "variant", "head"), ""))
    ask = f"(echo '{question}'; sleep 1) | openssl s_client -brief -connect 10.89.7.11:9840"
    assert '"state"' in attic.sh(f"{ask} -cert {KEYS}/head.pem 2>&1; true")
    assert "certificate required" in attic.sh(f"{ask} 2>&1; true")
    assert "unknown ca" in attic.sh(f"{ask} -cert /tmp/other.pem 2>&1; true")
    assert desk.sh(f"stat -c '%a %G' {KEYS}/*").splitlines() == ["600 root", "640 gpufleet-worker"]
    assert answers()


def test_no_local_user_reaches_a_worker_while_its_head_loads(hosts, lab):
    def spy(name):
        return json.loads(hosts[name].sh("setpriv --reuid=nobody --regid=nogroup --clear-groups python3 -c %s", SPY))

    with ThreadPoolExecutor() as pool:
        spies = [pool.submit(spy, name) for name in ("attic", "desk")]
        time.sleep(1)
        hosts["attic"].sh("systemctl restart gpufleet-llama@giant")
        head, lender = (one.result() for one in spies)
    # On the head's host it finds the tunnel's two entrances, and is turned away. The lender shows it no port at all.
    assert (len(head) >= 2, set(head.values()), lender) == (True, {"closed"}, {})
    (worker,) = lab.workers()
    parent = hosts["desk"].sh("ps -o ppid= -p %s", worker).strip()
    for pid in (worker, parent):
        assert "CapPrm:\t0000000000000000" in hosts["desk"].sh("cat /proc/%s/status", pid)
    eventually(answers)


def test_a_killed_worker_comes_back_with_no_run(hosts, lab):
    before = hosts["attic"].pids()
    hosts["desk"].sh("kill -KILL %s", *lab.workers())
    eventually(lambda: hosts["attic"].pids() != before, 5)
    eventually(answers, 60)


def test_a_frozen_worker_ends_the_wait_of_its_clients(hosts, lab):
    with fault() as gives_an_error:
        hosts["desk"].sh("kill -STOP %s", *lab.workers())
        assert gives_an_error()


@pytest.mark.slow
def test_pausing_a_lent_card_drains_the_head_and_frees_every_card(hosts, lab):
    with Load(URL, KEY, "giant").running(1) as load:
        load.await_a_new_answer()
        assert lab.play("playbooks/pause.yml", "-e", "gpufleet_pause=all", on=["desk"]).changed == 1
    assert cut_off(load) == []
    assert (hosts["attic"].pids(), lab.workers(), lab.workers("cpu")) == ([], [], [])
    assert lab.states() == ("paused", "paused", "paused")
    assert lab.play("playbooks/resume.yml", on=["desk"]).changed == 1
    assert answers()


@pytest.mark.slow
def test_a_worker_that_is_cut_off_is_named_by_the_doctor(hosts, lab):
    desk = hosts["desk"]
    with fault() as gives_an_error:
        desk.sh("ip link set eth0 down")
        try:
            assert gives_an_error()
            told = lab.play("playbooks/doctor.yml", "-e", f"gpu_doctor_report_dir={lab.folder}", on=["attic"]).output
            assert "'giant' is left as it is" in " ".join(lab.serve(on=["attic"]).output.split())
            eventually(lambda: not lab.workers(), 30)
        finally:
            desk.sh("ip link set eth0 up; ip route replace default via 10.89.7.1")
    assert "on desk" in " ".join(told.split()).partition("It serves nothing: the worker for")[2][:200]


@pytest.mark.slow
def test_a_frozen_tunnel_ends_the_wait_too(hosts, lab):
    with fault() as gives_an_error:
        hosts["attic"].sh("kill -STOP %s", hosts["attic"].sh("pgrep -x haproxy"))
        assert gives_an_error()


@pytest.mark.slow
def test_a_lost_head_does_not_block_its_workers(hosts, lab):
    attic = hosts["attic"]
    with fault() as gives_an_error:
        attic.sh("ip link set eth0 down; systemctl kill --signal=KILL gpufleet-llama@giant")
        try:
            assert gives_an_error()
            eventually(lambda: not lab.workers() + lab.workers("cpu"), 30)
        finally:
            attic.sh("ip link set eth0 up; ip route replace default via 10.89.7.1")


@pytest.mark.slow
def test_a_workers_heat_drains_its_head(hosts, lab):
    desk, before = hosts["desk"], hosts["attic"].pids()
    with Load(URL, KEY, "giant").running(1) as load:
        governor.heat_steadily(desk, LENT, 85)
        governor.heat(desk, LENT, 86, "drain")
        eventually(lambda: load.faults)
    assert cut_off(load) == []
    assert (lab.states(), hosts["attic"].pids()) == (("draining", "draining", "draining"), before)
    with fault() as gives_an_error:
        governor.heat(desk, LENT, 91, "stop")
        eventually(lambda: not lab.workers() + hosts["attic"].pids())
        assert gives_an_error()
        assert lab.states()[:2] == ("hot", "hot")
        assert lab.serve().changed == 0
        governor.set_values(desk, LENT, celsius=50)
        eventually(lambda: governor.state(desk)["cards"][LENT]["level"] not in ("drain", "stop"), 120)


@pytest.mark.slow
def test_a_reboot_of_a_lender_drains_the_head_and_waits_for_it(hosts, lab, tmp_path):
    def task(module, **arguments):
        (file := tmp_path / "task.yml").write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{f"gpufleet.lab.{module}": arguments}]}])
        )
        return lab.play(file, "-v", on=["desk"])

    (worker,) = lab.report("status", "gpufleet_status_file")["desk"]["workers"]
    with Load(URL, KEY, "giant").running(1) as load:
        load.await_a_new_answer()
        assert worker in task("_llama_drain", drain_timeout=120).output
    assert cut_off(load) == []
    assert (hosts["attic"].pids(), lab.workers()) == ([], [])
    hosts["desk"].restart()
    governor.plug_in(hosts["desk"], LENT, OTHER)
    assert "missing: []" in task("_llama_await", names=[worker]).output
    assert answers()


@pytest.mark.slow
def test_the_unit_upgrades_and_rolls_back_as_one_and_no_limit_splits_it(hosts, lab):
    for name in UNIT:
        hosts[name].sh(NEXT)
    # cpu's own instance goes along, since the variable is its host's.
    old, newer = (("-e", f"llama_server_binary=/srv/{name}/bin/llama-server") for name in ("rpc", "newer"))
    assert lab.serve(*old).code == 0
    before = hosts["attic"].pids()
    assert "Take desk into this run" in lab.serve(*newer, on=["attic"]).error
    assert lab.serve(*newer, on=["desk"]).changed == 0
    assert "is not in this run" in lab.serve("-e", "llama_server_state=absent", on=["desk"]).error
    assert (hosts["attic"].pids(), lab.builds()) == (before, {"rpc"})
    assert lab.serve(*newer).changed > 0
    assert lab.builds() == {"newer"}
    assert lab.play("playbooks/rollback.yml", on=["attic"]).changed == 1
    assert (lab.builds(), answers()) == ({"rpc"}, True)
    assert lab.serve().code == 0


@pytest.mark.slow
def test_a_change_that_fails_keeps_the_workers_that_the_head_goes_back_to(hosts, lab):
    try:
        lab.write(remote_cards={"desk": "5060 Ti"}, model="/srv/upstream/tiny.gguf")
        plan = lab.report("plan", "gpufleet_plan_file", "--tags", "llama_server")
        actions = [change["action"] for change in plan["desk"]["changes"] if "worker" in change["subject"]]
        assert actions == ["start", "remove"], json.dumps(plan)
        assert "answers again with its previous settings" in lab.serve().error
        assert answers()
    finally:
        lab.write()
    assert lab.serve().changed == 1


@pytest.mark.slow
def test_a_renewal_restarts_nothing_and_a_new_host_key_is_taken_up(hosts, lab):
    desk, before = hosts["desk"], hosts["attic"].pids()
    desk.sh(f"truncate -s 100 {KEYS}/worker.pem")
    assert [due["kind"] for due in lab.report("status", "gpufleet_status_file")["desk"]["waiting"]] == ["certificate"]
    assert (lab.serve(on=["desk"]).changed, hosts["attic"].pids()) == (1, before)
    for host in (desk, hosts["attic"]):
        host.sh(f"rm -r {KEYS}")
        assert lab.serve().changed > 0
        eventually(answers)


@pytest.mark.slow
def test_fit_counts_the_remote_cards(lab):
    told = lab.play("playbooks/fit.yml", "-e", "gpufleet_fit=/srv/real/model.gguf", on=["attic"])
    assert "The cards of desk are not counted" in told.output
