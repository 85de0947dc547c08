"""The doctor and the groups, over SSH."""

import json

import pytest

from tests.rig.cache import REPOSITORY
from tests.support import ansible

INVENTORY = REPOSITORY / "molecule/default/inventory"
HAND_BUILT = "/home/hand-built"
GROUPED_PLAY = """
- import_playbook: gpufleet.lab.groups
- hosts: gpu_architecture_pascal:gpu_link_narrow
  fact_path: /etc/ansible/facts.d
  vars: {ansible_facts_modules: [smart, gpufleet.lab.gpu_facts], ansible_facts_parallel: false}
  tasks: [{debug: {msg: "picked {{ ansible_facts.hostname }} with {{ ansible_facts.gpu.cards | length }}"}}]
"""


def codes(report, host):
    return [finding["code"] for finding in report["hosts"][host]["findings"] if finding["severity"] != "note"]


def test_one_run_explains_the_founding_failure(hosts, tmp_path):
    desk = hosts["desk"]
    desk.sh(
        f"""cmake -G Ninja -S /srv/upstream/probe -B {HAND_BUILT} -DGGML_CUDA=ON -DBUILD_SHARED_LIBS=ON \
        -DCMAKE_CUDA_COMPILER=/usr/local/cuda-13.3/bin/nvcc -DCUDAToolkit_ROOT=/usr/local/cuda-13.3 \
        -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined '-DCMAKE_CUDA_ARCHITECTURES=86;89' \
        && ninja -C {HAND_BUILT}"""
    )
    run = desk.play("playbooks/doctor.yml", gpu_doctor_binaries=HAND_BUILT, gpu_doctor_report_dir=str(tmp_path))
    assert run.changed == 0
    assert codes(json.loads((tmp_path / "report.json").read_text()), "desk") == [
        "stale_nvcc_on_path",
        "binary_ptx_too_new",
    ]
    told = " ".join(run.output.split())
    assert "The nvcc first on PATH, /usr/bin/nvcc, is 12.0.140" in told
    assert "no machine code for NVIDIA GeForce RTX 5060 Ti" in told
    assert "from CUDA 13.3.73, and the driver compiles PTX only up to 13.2" in told


@pytest.mark.slow
def test_the_fleet_with_a_host_that_is_down_and_one_without_root(hosts, tmp_path):
    hosts["attic"].sh(
        "id guest || useradd --create-home guest; cp -r /root/.ssh /home/guest; chown -R guest /home/guest"
    )
    extra = {
        "cellar": {"ansible_host": "127.0.0.1", "ansible_port": 9},
        "guest": {"ansible_host": "10.89.7.12", "ansible_user": "guest"},
    }
    (tmp_path / "more.json").write_text(json.dumps({"rig": {"hosts": extra}}))
    doctor = (
        "ansible-playbook",
        "-i",
        tmp_path / "more.json",
        "-i",
        INVENTORY,
        "playbooks/doctor.yml",
        "-e",
        f"gpu_doctor_report_dir={tmp_path}",
    )

    assert ansible(*doctor).changed == 0
    report = json.loads((tmp_path / "report.json").read_text())
    statuses = {name: host["status"] for name, host in report["hosts"].items() if name != "cpu"}
    wanted = {"cellar": "unreachable", "desk": "warning"}
    assert statuses == {**dict.fromkeys(("guest", "attic", "box", "rack"), "ok"), **wanted}
    # An earlier test has killed this host's server.
    assert {one["code"] for one in report["hosts"]["cpu"]["findings"] if one["severity"] != "note"} <= {"server_died"}
    # Only a note, since a CMP card is built with four lanes.
    assert "link_narrow" in [finding["code"] for finding in report["hosts"]["rack"]["findings"]]
    assert [card["thermal"]["celsius"] for card in report["hosts"]["guest"]["gpu"]["cards"]] == [47, 55]
    assert "<h2>cellar</h2>" in (tmp_path / "report.html").read_text()

    strict = ansible(*doctor, "-e", "gpu_doctor_fail_on=error", "--limit", "cellar,desk")
    assert strict.code == 2
    assert "msg: host_unreachable" in strict.output
    assert "fatal: [desk]" not in strict.output


def test_groups_and_fact_gathering(tmp_path):
    (tmp_path / "play.yml").write_text(GROUPED_PLAY)
    run = ansible("ansible-playbook", "-i", INVENTORY, tmp_path / "play.yml")
    assert run.changed == 0
    assert sorted(line.strip() for line in run.output.splitlines() if "picked" in line) == [
        "msg: picked attic with 2",
        "msg: picked rack with 5",
    ]
