"""Runs that are killed, and runs that meet."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.rig.cache import CACHE, REPOSITORY, run
from tests.support import ansible, ansible_environment

BUILDS = "/opt/gpufleet/llama.cpp"
# Sends the first bytes of an archive, and the rest only once /run/go exists.
SLOW_SERVER = """
import http.server, os, time
class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        output.write(source.read(100))
        open("/run/downloading", "w").close()
        while not os.path.exists("/run/go"):
            time.sleep(0.2)
        output.write(source.read())
os.chdir("/srv/upstream")
http.server.ThreadingHTTPServer(("127.0.0.1", 8001), Handler).serve_forever()
"""


def kill_run(host, variables, when, on_the_host):
    """Kill the controller's side at the given moment, with its connection and whatever else is named."""
    command = [str(word) for word in host.command(**variables)]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=REPOSITORY, env=ansible_environment(), **options) as playbook:
        try:
            host.sh("timeout 300 sh -c %s", f"until {when}; do sleep 0.1; done")
        finally:
            workers = run("pgrep", "--parent", playbook.pid, check=False).split()
            run("kill", "-KILL", playbook.pid, *workers, check=False)
    host.infra.run(f"{on_the_host}; pkill -KILL -f '^sshd: root'")


def test_killed_runs_leave_a_service_answering_and_the_next_finishes(hosts, repair):
    one, model = hosts["one"], {"path": hosts["one"].sh("find /var/lib/gpufleet/models -name '*.gguf'")}
    one.sh("systemd-run python3 -c %s", SLOW_SERVER)
    checksum = run("sha256sum", CACHE / "upstream/probe.tar.gz").split()[0]
    variables = {
        "llama_cpp_source": {"archive": "http://127.0.0.1:8001/probe.tar.gz", "sha256": checksum},
        "llama_cpp_cmake_options": {"PROBE_VERSION": "2", "PROBE_PAUSE": "3"},
        "llama_server_instances": {"probe": {"model": model, "environment": {"PROBE_LOAD_SECONDS": "3"}}},
    }
    old, modules = one.pids(), "pkill -KILL -f '^/usr/bin/python3[.0-9]*$'"

    kill_run(one, variables, "test -e /run/downloading", modules)
    one.sh("touch /run/go")
    assert (one.pids(), "version 1" in one.request()) == (old, True)

    kill_run(one, variables, "pgrep -fx 'sleep 3'", f"{modules}; pkill -KILL -u gpufleet-build")
    assert (one.pids(), "version 1" in one.request()) == (old, True)

    # The worst moment: the old server has just been stopped. The host finishes the change by itself.
    kill_run(one, variables, f"! test -d /proc/{old[0]}", "true")
    one.await_server()
    assert repair("one", **variables).compiled == []
    assert "version 2" in one.request()


def test_two_runs_at_once_and_pruning(hosts):
    one, previous = hosts["one"], hosts["one"].manifest()["fingerprint"]
    # Until the instance has moved on, a rollback would still need the build before that.
    for_rollback = one.sh(f"basename $(readlink {BUILDS}/previous)")
    command = one.command(llama_cpp_cmake_options={"PROBE_VERSION": "3", "PROBE_PAUSE": "5"})
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: ansible(*command), range(2)))
    assert [run.code for run in runs] == [0, 0], "\n".join(run.output for run in runs)
    assert "version 3" in one.request()
    manifest = one.manifest()
    sums = "".join(f"{file['sha256']}  {name}\n" for name, file in manifest["files"].items())
    one.sh(f"cd {BUILDS}/current && printf %s | sha256sum --check", sums)
    assert set(one.sh(f"ls -A {BUILDS}/builds").split()) - {for_rollback} == {previous, manifest["fingerprint"]}
    assert one.sh(f"readlink {BUILDS}/previous").endswith(previous)


def test_a_pruned_build_comes_back_from_the_cache(site):
    outcome = site("one")
    assert (outcome.run.code, outcome.compiled, outcome.restarted) == (0, [], ["one"])
