"""Run a command beside a scenario's containers: python -m tests.rig molecule test -s fleet

Each scenario's bridge lives in a network namespace of its own, so this machine's firewall and routes stay as they are,
and scenarios can run side by side.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from tests.rig import nvidia_repository, upstream
from tests.rig.cache import CACHE, cached, from_conda_forge, require_packages, run

HOST_PACKAGES = (
    "podman runc conmon slirp4netns netavark aardvark-dns iptables iproute2 mmdebstrap debian-archive-keyring "
    "openssh-client git gcc libc6-dev gpg gpg-agent apt-utils rpm createrepo-c"
)


def make_python_3_9(folder):
    """The oldest Python that managed hosts may have. Debian's oldest supported release is past it."""
    from_conda_forge(folder, "python=3.9")
    prefix = folder / "prefix"
    # The containers mount it read-only, and would compile the standard library anew for every task.
    run(prefix / "bin/python3.9", "-m", "compileall", "-qq", "-x", "test|lib2to3", prefix / "lib/python3.9")


def prepare():
    require_packages(*HOST_PACKAGES.split())
    (CACHE / "ccache").mkdir(parents=True, exist_ok=True)
    cached("ssh", lambda folder: run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"))
    cached("nvidia", nvidia_repository.build, *nvidia_repository.INPUTS)
    cached("python3.9", make_python_3_9)
    cached("upstream", upstream.build, *upstream.INPUTS)


def repeat_failures(report):
    """Molecule's own summary does not name the tests that failed, and it is the end of a log that gets read."""
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        for fault in (*case.iter("failure"), *case.iter("error")):
            place = (fault.text or "").strip().rpartition("\n")[2]
            print(f"FAILED {case.get('name')} at {place}: {' '.join(fault.get('message', '').split())[:300]}")


def main(command):
    if os.geteuid():
        sys.exit("The containers need root, for a network namespace and systemd: sudo make test")
    named = re.search(r"(?: -s |molecule/|benchmarks\.)(\w+)", " ".join(command))
    rig = f"gpufleet-{named[1] if named else 'default'}"
    settings = str(Path(__file__).with_name("containers.conf"))
    os.environ.update(GPUFLEET_TEST_CACHE=str(CACHE), GPUFLEET_RIG=rig, CONTAINERS_CONF=settings)
    prepare()
    (report := CACHE / f"{rig}.xml").unlink(missing_ok=True)
    os.environ["PYTEST_ADDOPTS"] = f"--junitxml={report} {os.environ.get('PYTEST_ADDOPTS', '')}"
    if not (namespace := Path("/run/netns", rig)).exists():
        run("ip", "netns", "add", rig)
        run("ip", "-n", rig, "link", "set", "lo", "up")
    uplink = ["slirp4netns", "--configure", "--mtu=65520", "--disable-host-loopback", "--netns-type=path"]
    with subprocess.Popen([*uplink, namespace, "tap0"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as slirp:
        try:
            time.sleep(1)
            return subprocess.run(["nsenter", f"--net={namespace}", *command], timeout=7200, check=False).returncode
        finally:
            slirp.terminate()
            repeat_failures(report)
            if not run("podman", "ps", "--all", "--quiet", f"--filter=label={rig}"):
                run("ip", "netns", "delete", rig)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
