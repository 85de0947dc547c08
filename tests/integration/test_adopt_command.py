"""The playbook `adopt` on two hosts, which are both this machine."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.rig.cache import REPOSITORY
from tests.support import ansible, gguf

LINE = "llama-server -m $HOME/m.gguf --api-key SECRET -a '{{ 7 * 7 }}' -t $(shell touch ran)"


@pytest.fixture
def adopt(tmp_path):
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    hosts = {"all": {"hosts": {"desk": None, "rack": None}, "vars": {**local, "ansible_become": False}}}
    (tmp_path / "hosts.yml").write_text(json.dumps(hosts))
    words = ("ansible-playbook", "-i", tmp_path / "hosts.yml", "playbooks/adopt.yml")
    return lambda *more, **variables: ansible(*words, "-e", json.dumps(variables), *more)


def test_each_host_gets_a_file_of_its_own_and_only_once(adopt, tmp_path):
    (tmp_path / "m.gguf").write_bytes(gguf(**{"tokenizer.ggml.model": "gpt2"}))
    folder = {"gpufleet_adopt_from": str(tmp_path)}
    assert "HOST=" in adopt(**folder, gpufleet_adopt_file=f"{tmp_path}/one.yml").error
    assert not (tmp_path / "one.yml").exists()
    assert adopt(**folder, gpufleet_adopt_file=f"{tmp_path}/host_vars/").changed
    for host in ("desk", "rack"):
        instances = yaml.safe_load((tmp_path / f"host_vars/{host}.yml").read_text())["llama_server_instances"]
        assert instances["adopted"]["models"] == {"m": {"model": f"{tmp_path}/m.gguf"}}
    again = adopt(**folder, gpufleet_adopt_file=f"{tmp_path}/host_vars/")
    assert (again.changed, again.output.count("Already in the inventory: m.")) == (0, 2)


def test_make_hands_on_a_pasted_line_as_it_is(adopt, tmp_path):
    for name in ("Makefile", "ansible.cfg", "playbooks", ".collections"):
        (tmp_path / name).symlink_to(REPOSITORY / name)
    (tmp_path / ".venv").symlink_to(Path(shutil.which("ansible-playbook")).parents[1])
    given = ["INVENTORY=hosts.yml", "HOST=desk", "TO=desk.yml", f"FROM={LINE}", "ARGS=-vvv"]
    run = ansible("make", "--old-file=.venv/installed", "adopt", *given, cwd=tmp_path)
    assert run.code == 0, run.output
    assert "SECRET" not in run.output
    assert not (tmp_path / "ran").exists()
    written = (tmp_path / "desk.yml").read_text()
    assert f'model: {Path.home()}/m.gguf\n    alias: !unsafe "{{{{ 7 * 7 }}}}"' in written
