"""Stand-ins for NVIDIA's apt and dnf repositories: their layout, labels and package names, under a key of our own.

The 13.3 packages hold the real toolkit, and the drivers are stand-ins that work in the rig. The others are empty
decoys that must never be installed, among them a miscompiling nvcc 13.2.
"""

import os
import tempfile
from pathlib import Path

from tests.rig import debs, driver_packages, ubuntu_archive, ubuntu_relations
from tests.rig.cache import REPOSITORY, cuda_13_3, run
from tests.rig.debs import build_deb
from tests.rig.driver_packages import compile_libcuda

ROOT = "usr/local/cuda-13.3"
TARGET = f"{ROOT}/targets/x86_64-linux"
DECOYS = ("nvidia-driver", "cuda-drivers", "dkms")
_SOURCES = (debs, driver_packages, ubuntu_archive, ubuntu_relations)
INPUTS = (__file__, *(source.__file__ for source in _SOURCES), REPOSITORY / "tests/simulator/nvidia_smi.py")


def package_of(path):
    if "cublas" in path.name or "nvblas" in path.name:
        return "libcublas-dev-13-3"
    if path.name == "nvml.h" or "nvidia-ml" in path.name:
        return "cuda-nvml-dev-13-3"
    return "cuda-cudart-dev-13-3" if path.parts[0] in ("include", "lib") else "cuda-nvcc-13-3"


def lay_out(stage):
    """One folder of files for each package, as NVIDIA's packages place them."""
    toolkit = cuda_13_3()
    for file in toolkit.rglob("*"):
        path = file.relative_to(toolkit)
        if file.is_dir():
            continue
        copy = stage / package_of(path) / (TARGET if path.parts[0] in ("include", "lib") else ROOT) / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        os.link(file, copy, follow_symlinks=False)
    # `lib` is for this nvcc's profile, which comes from the Python packages.
    for name in ("lib", "lib64"):
        (stage / "cuda-cudart-dev-13-3" / ROOT / name).symlink_to("targets/x86_64-linux/lib")
    (stage / "cuda-cudart-dev-13-3" / ROOT / "include").symlink_to("targets/x86_64-linux/include")
    compile_libcuda(stage / "cuda-driver-dev-13-3" / TARGET / "lib/stubs/libcuda.so")


def packages():
    real = (
        "cuda-nvcc-13-3",
        "cuda-cudart-dev-13-3",
        "cuda-driver-dev-13-3",
        "cuda-nvml-dev-13-3",
        "libcublas-dev-13-3",
    )
    yield from ((name, "13.3.73") for name in real)
    yield from ((name, "620.70.06") for name in DECOYS)
    yield "cuda-nvcc-13-2", "13.2.78"


def build_drivers(stage, apt, dnf, updates):
    for version in (*driver_packages.OFFERED, *driver_packages.UPDATES):
        offered = version in driver_packages.OFFERED
        for files, deb, rpm, details in driver_packages.lay_out(stage, version):
            fields, scripts = driver_packages.deb_parts(version, details)
            build_deb(files, apt if offered else updates / version, deb, f"{version}-1", fields, **scripts)
            if offered:
                build_rpm(stage, dnf, rpm, version, files, *driver_packages.rpm_parts(version, details))


def build_apt(stage, folder, gpg):
    for name, version in packages():
        build_deb(stage / name, folder, name, f"{version}-1", "Depends: build-essential\n" * (name == "cuda-nvcc-13-3"))
    sign_apt(folder, gpg)


def sign_apt(folder, gpg):
    (folder / "3bf863cc.pub").write_text(run(*gpg, "--armor", "--export"))
    (folder / "Packages").write_text(debs.package_index(folder))
    debs.write_release(folder, Origin="NVIDIA", Label="NVIDIA CUDA")
    run(*gpg, "--clearsign", "--output", folder / "InRelease", folder / "Release")


def build_rpm(stage, folder, name, version, files, fields="", scripts=""):
    spec = stage / "package.spec"
    listing = "".join(
        f'"/{path.relative_to(files)}"\n' for path in files.rglob("*") if path.is_symlink() or path.is_file()
    )
    spec.write_text(
        f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: stand-in\nLicense: none\nAutoReqProv: no\n"
        f"{fields}%description\nstand-in\n"
        f"%install\nmkdir -p {files}\ncp -al {files}/. %{{buildroot}}\n{scripts}%files\n{listing}"
    )
    macros = {"_topdir": stage / "rpm", "_rpmdir": folder, "_binary_payload": "w0.ufdio", "__os_install_post": "%{nil}"}
    macros |= {"_build_name_fmt": "%%{NAME}-%%{VERSION}.rpm", "_build_id_links": "none", "debug_package": "%{nil}"}
    run("rpmbuild", "--quiet", "-bb", *(f"--define={key} {value}" for key, value in macros.items()), spec)


def build_dnf(stage, folder, base, home):
    for name, version in packages():
        build_rpm(stage, folder, name.replace("-dev-", "-devel-"), version, stage / name)
    signing = (f"--define=_gpg_path {home}", "--define=_gpg_name tests", "--define=__gpg /usr/bin/gpg")
    run("rpmsign", "--addsign", *signing, *folder.glob("*.rpm"))
    # What the role asks of an EL host's own repositories. The container has the real programs already.
    for name in ("gnupg2", "ca-certificates", "kernel-devel-matched"):
        build_rpm(stage, base, name, "1", stage / name)
    build_rpm(stage, base, "bash", "1", stage / "bash", "Provides: /bin/sh\n")
    for repository in (folder, base):
        run("createrepo_c", repository)


def build(destination):
    apt, dnf, base = (destination / name for name in ("debian12/x86_64", "rhel9/x86_64", "el-base"))
    for folder in (apt, dnf, base):
        folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=destination) as scratch, tempfile.TemporaryDirectory() as home:
        gpg = ("gpg", "--batch", "--quiet", "--homedir", home)
        try:
            run(
                *gpg,
                "--passphrase",
                "",
                "--quick-generate-key",
                "tests <tests@example.invalid>",
                "rsa3072",
                "sign",
                "0",
            )
            (dnf / "D42D0685.pub").write_text(run(*gpg, "--armor", "--export"))
            listing = run(*gpg, "--with-colons", "--list-keys")
            (destination / "fingerprint").write_text(listing.split("fpr:")[1].split()[0].strip(":"))
            lay_out(Path(scratch))
            build_drivers(Path(scratch), apt, dnf, destination / "updates")
            build_apt(Path(scratch), apt, gpg)
            ubuntu_archive.build_nvidias(ubuntu := destination / "ubuntu2404/x86_64")
            sign_apt(ubuntu, gpg)
            build_dnf(Path(scratch), dnf, base, home)
        finally:
            run("gpgconf", "--homedir", home, "--kill", "gpg-agent")
