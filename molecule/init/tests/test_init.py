import json

from tests.rig.cache import CACHE, run
from tests.rig.host import build_cache, lasting_lines
from tests.support import ansible

SSH = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"


def test_two_commands_end_with_a_line_that_works(tmp_path):
    inventory = f"INVENTORY={tmp_path}/my lab"
    init = ("make", "init", inventory, "HOSTS=root@10.89.15.10, root@10.89.15.11 root@10.89.15.12")
    login = f"ARGS=--private-key {CACHE}/ssh/key --ssh-common-args '{SSH}'"
    first = ansible(*init, login)
    assert first.code == 0, first.output
    key = (tmp_path / "my lab/gateway-key.txt").read_text().strip()
    assert "nothing is overwritten" in ansible(*init, login).output

    up = ansible("make", "--no-print-directory", "up", inventory, f"ARGS=-e llama_cpp_cache_dir={build_cache()}")
    print(up.output)
    assert (up.code, key in up.output) == (0, False)
    lines = [line for line in lasting_lines(up.output) if "curl" in line]
    assert lines[-1] == up.output.splitlines()[-1]
    assert [json.loads(run("sh", "-c", line))["model"] for line in lines] == ["smollm2"] * 4
