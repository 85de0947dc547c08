"""The collection as users install it, run from outside the checkout."""

import os
import shutil
import tarfile

import pytest

from tests.rig.cache import REPOSITORY, run
from tests.support import ansible

pytestmark = pytest.mark.slow

SHIPPED = {
    "MANIFEST.json",
    "FILES.json",
    "README.md",
    "LICENSE",
    "changelogs",
    "docs",
    "meta",
    "playbooks",
    "plugins",
    "roles",
}


def from_tarball(folder, environment):
    assert (
        ansible(
            "ansible-galaxy", "collection", "build", "--output-path", folder, REPOSITORY, cwd=folder, **environment
        ).code
        == 0
    )
    (tarball,) = folder.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.split("/")[0] for name in names} == SHIPPED
    assert [name for name in names if "__pycache__" in name or "/." in name] == []
    return tarball


def from_git(folder, environment):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    copy = folder / "repository"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if os.path.lexists(REPOSITORY / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name, follow_symlinks=False)
    for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=copy"]):
        run("git", "-c", "user.name=tests", "-c", "user.email=tests@example.invalid", *words, cwd=copy)
    return f"git+file://{copy},main"


@pytest.mark.parametrize("package", [from_tarball, from_git])
def test_an_installed_collection_builds_and_serves(hosts, tmp_path, package):
    # Ansible's own defaults: none of the checkout's settings.
    (tmp_path / "ansible.cfg").touch()
    environment = {
        "ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed"),
    }
    source = package(tmp_path, environment)
    installation = ansible("ansible-galaxy", "collection", "install", "--offline", source, cwd=tmp_path, **environment)
    assert installation.code == 0, installation.output

    hosts["attic"].sh("rm -r /opt/gpufleet/llama.cpp")
    hosts["cpu"].sh("systemctl stop gpufleet-llama@smollm2; rm -r /opt/gpufleet/llama-server /etc/gpufleet")
    for name in ("attic", "cpu"):
        result = hosts[name].play("gpufleet.lab.site", cwd=tmp_path, environment=environment)
        assert result.changed > 0
        assert f"{tmp_path}/installed" in result.output
    assert hosts["attic"].manifest()["inputs"]["cmake"]["CMAKE_CUDA_ARCHITECTURES"] == "61-real"
    assert "Paris" in hosts["cpu"].request(8080)
