"""A test's handle on one container."""

import json
import os
import shutil
import time

import testinfra

from tests.rig.cache import CACHE, REPOSITORY, run
from tests.support import ansible

CURRENT = "/opt/gpufleet/llama.cpp/current"
SITE = "playbooks/site.yml"
SUMMARY = {"ANSIBLE_STDOUT_CALLBACK": "gpufleet.lab.summary"}


class Host:
    def __init__(self, scenario, name, scratch, prefix=""):
        self.inventory, self.name, self.scratch = REPOSITORY / "molecule" / scenario / "inventory", name, scratch
        self.infra = testinfra.get_host(f"podman://gpufleet-{prefix}{name}")
        self.sh = self.infra.check_output

    def file(self, path):
        return self.infra.file(path)

    def command(self, playbook=SITE, *words, others=(), **variables):
        """`others` are further hosts for the same run."""
        file = self.scratch / f"variables-{len(list(self.scratch.iterdir()))}.json"
        file.write_text(json.dumps(variables))
        limit = ",".join([self.name, *(host.name for host in others)])
        return ["ansible-playbook", "-i", self.inventory, "--limit", limit, "-e", f"@{file}", *words, playbook]

    def play(self, *words, cwd=REPOSITORY, environment=None, **variables):
        return ansible(*self.command(*words, **variables), cwd=cwd, **(environment or {}))

    def summary(self, playbook, *words, **variables):
        """What a playbook that has to succeed prints for people."""
        run = self.play(f"playbooks/{playbook}.yml", *words, environment=SUMMARY, **variables)
        assert run.code == 0, run.output
        return run.output

    def role(self, name, *words, **variables):
        """One role alone."""
        playbook = self.scratch / f"{name}.yml"
        playbook.write_text(f"- {{hosts: all, gather_facts: false, roles: [gpufleet.lab.{name}]}}")
        return self.play(playbook, *words, **variables)

    def serve(self, instances, *words, **variables):
        return self.role("llama_server", *words, llama_server_instances=instances, **variables)

    def pids(self):
        return self.infra.run("pgrep -x llama-server").stdout.split()

    def request(self, port=8080, key=None):
        question = {"role": "user", "content": "What is the capital of France?"}
        body = json.dumps({"messages": [question], "temperature": 0, "max_tokens": 12})
        header = f"Authorization: Bearer {key}" if key else "Accept: */*"
        address = f"127.0.0.1:{port}/v1/chat/completions"
        return self.infra.run("curl -sm 60 -H %s -d %s %s", header, body, address).stdout

    def await_server(self, port=8080):
        self.sh("curl -fs --retry 60 --retry-delay 1 --retry-all-errors %s", f"127.0.0.1:{port}/health")

    def manifest(self):
        return json.loads(self.file(f"{CURRENT}/manifest.json").content_string)

    def last_compile(self):
        """When this host last compiled llama.cpp. Empty if it never has."""
        return self.infra.run("stat -c %y /var/cache/gpufleet/llama.cpp/build.log").stdout

    def boots(self):
        return [float(time) for time in self.file("/var/log/rig-boots").content_string.split()]

    def restart(self):
        """As by the owner. The container's restart policy brings it back, with a new network card."""
        self.sh("touch /run/old-boot; systemd-run --on-active=0.5 --timer-property=AccuracySec=10ms systemctl reboot")
        deadline = time.monotonic() + 180
        while not self.infra.run("test ! -e /run/old-boot && systemctl is-active ssh").succeeded:
            assert time.monotonic() < deadline
            time.sleep(0.5)
        run("ip", "neighbour", "flush", "all")


def build_cache():
    return CACHE / f"{os.environ['GPUFLEET_RIG']}-builds"


def empty_build_cache():
    shutil.rmtree(build_cache(), ignore_errors=True)


def lasting_lines(output):
    """All but the progress."""
    return [line for line in output.splitlines() if not line.startswith("... ")]
