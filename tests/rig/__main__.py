"""Run a command beside the test containers: python -m tests.rig molecule test

The containers' bridge lives in a network namespace of its own, so this machine's firewall and routes stay as they are.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.rig import nvidia_repository, upstream
from tests.rig.cache import CACHE, REPOSITORY, cached, require_packages, run

NAMESPACE = Path("/run/netns/gpufleet-rig")
SUITES = {"12": "bookworm", "13": "trixie"}
IMAGE_PACKAGES = (
    "systemd,systemd-sysv,dbus,python3,python3-apt,sudo,openssh-server,ca-certificates,iproute2,procps,curl"
)
HOST_PACKAGES = (
    "podman runc conmon slirp4netns netavark aardvark-dns iptables iproute2 mmdebstrap debian-archive-keyring "
    "openssh-client git gcc libc6-dev gpg gpg-agent apt-utils rpm createrepo-c"
)


def make_image(release):
    image = f"localhost/gpufleet-rig:{release}"
    if not run("podman", "images", "--quiet", image):
        print(f"Bootstrapping {image}", flush=True)
        archive = CACHE / f"{release}.tar"
        options = ('--aptopt=Acquire::Check-Valid-Until "false"', "--dpkgopt=force-unsafe-io")
        run("mmdebstrap", "--quiet", "--variant=apt", *options, f"--include={IMAGE_PACKAGES}", SUITES[release], archive)
        run("podman", "import", "--quiet", archive, image)
        archive.unlink()


def make_python_3_9(folder):
    """The oldest Python that managed hosts may have. Debian's oldest supported release is past it."""
    library = folder / "rattler"
    run(sys.executable, "-m", "pip", "install", "-qq", "--target", library, "py-rattler==0.25.0")
    sys.path.insert(0, str(REPOSITORY / ".collections"))
    from ansible_collections.gpufleet.lab.plugins.module_utils._host import conda

    conda.create(folder / "prefix", ["python=3.9"], "conda-forge", library, 1800)
    # The containers mount it read-only, and would compile the standard library anew for every task.
    run(
        folder / "prefix/bin/python3.9",
        "-m",
        "compileall",
        "-qq",
        "-x",
        "test|lib2to3",
        folder / "prefix/lib/python3.9",
    )


def prepare():
    require_packages(*HOST_PACKAGES.split())
    (CACHE / "ccache").mkdir(parents=True, exist_ok=True)
    for release in SUITES:
        make_image(release)
    cached("ssh", lambda folder: run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"))
    cached("nvidia", nvidia_repository.build, nvidia_repository.__file__)
    cached("python3.9", make_python_3_9, __file__)
    # Running containers have this folder mounted.
    if not run("podman", "ps", "--quiet", "--filter=label=gpufleet-rig"):
        upstream.build(CACHE / "upstream")


def main(command):
    if os.geteuid():
        sys.exit("The containers need root, for a network namespace and systemd: sudo make test")
    os.environ.update(GPUFLEET_TEST_CACHE=str(CACHE), CONTAINERS_CONF=str(Path(__file__).with_name("containers.conf")))
    prepare()
    if not NAMESPACE.exists():
        run("ip", "netns", "add", NAMESPACE.name)
        run("ip", "-n", NAMESPACE.name, "link", "set", "lo", "up")
    uplink = ["slirp4netns", "--configure", "--mtu=65520", "--disable-host-loopback", "--netns-type=path"]
    with subprocess.Popen([*uplink, NAMESPACE, "tap0"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as slirp:
        try:
            time.sleep(1)
            return subprocess.run(["nsenter", f"--net={NAMESPACE}", *command], timeout=7200, check=False).returncode
        finally:
            slirp.terminate()
            if not run("podman", "ps", "--all", "--quiet", "--filter=label=gpufleet-rig"):
                run("ip", "netns", "delete", NAMESPACE.name)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
