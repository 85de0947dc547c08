"""Compare a plan with what the following run did, as the hosts themselves show it."""

import json
import os
import re

from tests.rig.cache import CACHE

# What changes on a host with each kind of work, and how a line of the plan names that work.
WORK = {
    "driver": (
        "dpkg-query --show 'libcuda1*' 'nvidia-kernel*' | awk 'NF == 2'",
        r"install driver ",
    ),
    "kernel module": ("stat -c '%n %y' /lib/modules/*/updates/dkms/nvidia*", r"compile kernel module"),
    "nouveau": ("cat /etc/modprobe.d/gpufleet-nouveau.conf", r"configure nouveau"),
    "reboot": ("cat /var/log/rig-boots", r"reboot "),
    "toolkit": ("ls /usr/local/cuda-*/bin/nvcc /opt/gpufleet/cuda/*/bin/nvcc", r"install CUDA toolkit"),
    "source": ("ls /var/cache/gpufleet/llama.cpp/downloads", r"download .*source"),
    "compile": ("stat -c %y /var/cache/gpufleet/llama.cpp/build.log", r"compile llama\.cpp"),
    "build": ("stat -c '%i %z' /opt/gpufleet/llama.cpp/current/manifest.json", r"(copy|switch) llama\.cpp"),
    "model": ("find /var/lib/gpufleet/models -name '*.gguf'", r"(download|copy) model"),
    "governor": ("pgrep -f 'bin/[g]pufleet-cooling'", r"\w+ cooling governor"),
    "instance": ("pgrep -x llama-server", r"\w+ instance "),
    "gateway": ("pgrep -x haproxy", r"(start|reload|remove) the gateway"),
}
# The packages that were asked for by name, less those of the driver and the toolkit.
PACKAGES = (
    "if test -x /usr/bin/dnf; then rpm -qa --qf '%{NAME} ' | xargs -n 1; else apt-mark showmanual; fi"
    " | grep -v -e gpg-pubkey -e nvidia -e cuda -e cublas -e cccl -e nvvm -e nvptx"
)
FILES = "find /etc /opt /usr/share/keyrings /var/lib /var/cache -xdev -path '*gpufleet*' ! -path '*/ccache/*' | cksum"


def observe(host):
    commands = {name: command for name, (command, _) in WORK.items()} | {"packages": PACKAGES, "files": FILES}
    script = "; echo =====; ".join(f"{{ {command}; }} 2> /dev/null" for command in commands.values())
    return dict(zip(commands, host.infra.run(script).stdout.split("=====\n")))


def make_plan(hosts, *words, **variables):
    first, *others = hosts
    file = first.scratch / "plan.json"
    run = first.play("playbooks/plan.yml", *words, others=others, gpufleet_plan_file=str(file), **variables)
    assert run.code == 0, run.output
    return json.loads(file.read_text())["hosts"]


def lines(host, **variables):
    """One host's plan without a build, each change as its action and subject."""
    entry = make_plan([host], llama_cpp_state="absent", **variables)[host.name]
    assert entry["error"] is None, entry["error"]
    return [f"{change['action']} {change['subject']}" for change in entry["changes"]]


def done(before, after):
    packages = set(after["packages"].split()) - set(before["packages"].split())
    return {name for name in WORK if before[name] != after[name]} | packages


def named(changes, before):
    work = set()
    for change in changes:
        line = f"{change['action']} {change['subject']}"
        work |= {name for name, (_, pattern) in WORK.items() if re.match(pattern, line)}
        if re.fullmatch(r"install [a-z0-9.+-]+(, [a-z0-9.+-]+)*", line):
            work |= set(change["subject"].split(", "))
    if "reboot" in work:
        work |= {name for name in ("instance", "governor", "gateway") if before[name]}
    return work


def assert_came_true(plan, before, after):
    """In both directions, and also on the hosts that the plan does not mention. Only a line with ? may be wrong."""
    for name in before:
        changes, work = plan.get(name, {"changes": []})["changes"], done(before[name], after[name])
        unplanned = work - named(changes, before[name])
        undone = named([change for change in changes if change["certain"]], before[name]) - work
        assert not unplanned | undone, f"{name}: {unplanned=} {undone=} {json.dumps(changes, indent=1)}"


def kept_plan():
    """Where a scenario keeps its bare hosts' plan until they are converged."""
    return CACHE / f"{os.environ['GPUFLEET_RIG']}-plan.json"


def outline(plan):
    """Each host's lines, less their reasons and sizes, and the kernel versions that the mirror decides."""
    return {
        host: [
            re.sub(r"[0-9]+\.[0-9]+\.[0-9]+[-+][\w.+-]*amd64", "KERNEL", f"{change['action']} {change['subject']}")
            + "?" * (not change["certain"])
            for change in entry["changes"]
        ]
        for host, entry in plan.items()
    }


def plan_bare_hosts(hosts):
    before = {host.name: observe(host) for host in hosts}
    plan = make_plan(hosts)
    kept_plan().write_text(json.dumps([plan, before]))
    assert {host.name: observe(host) for host in hosts} == before
    pinned = hosts[0].inventory.with_name("bare") / "plan.json"
    assert outline(plan) == json.loads(pinned.read_text()), f"If this is meant, change {pinned}."
    return plan


def assert_bare_plan_came_true(hosts):
    plan, before = json.loads(kept_plan().read_text())
    assert_came_true(plan, before, {name: observe(hosts[name]) for name in before})
