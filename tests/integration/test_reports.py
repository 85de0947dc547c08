"""The playbooks `status` and `doctor` on this machine, beside a host that is unreachable and one with a typo."""

import json
import socket
import sys

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core import paths
from tests.support import ansible


@pytest.mark.skipif(paths.CONFIG.exists(), reason="this machine has services of its own")
@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_one_report_has_every_host_under_any_strategy(tmp_path, strategy):
    local = {"ansible_connection": "local", "ansible_become": False, "llama_server_instances": {"chat": {}}}
    local["ansible_python_interpreter"] = sys.executable
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gone = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        hosts = {"here": local, "gone": gone, "slip": {**local, "llama_server_instance": {}}}
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        files = json.dumps({"gpufleet_status_file": f"{tmp_path}/new/s.json", "gpu_doctor_report_dir": str(tmp_path)})
        words = ("-i", tmp_path / "hosts.json", "-e", files)
        status = ansible("ansible-playbook", *words, "gpufleet.lab.status", ANSIBLE_STRATEGY=strategy)
        doctor = ansible("ansible-playbook", *words, "gpufleet.lab.doctor", ANSIBLE_STRATEGY=strategy)

    assert (status.changed, status.output.count("ENDPOINT"), "Did you mean" in status.output) == (0, 1, True)
    seen = json.loads((tmp_path / "new/s.json").read_text())["hosts"]
    assert (seen["here"]["instances"]["chat"]["state"], seen["gone"]["state"]) == ("down", "unreachable")
    assert (doctor.output.count("Written: "), "Did you mean llama_server_instances?" in doctor.output) == (1, True)
    report = json.loads((tmp_path / "report.json").read_text())["hosts"]
    assert list(report) == ["gone", "here"]
    assert "service_missing" in [finding["code"] for finding in report["here"]["findings"]]
