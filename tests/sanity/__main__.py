"""Run ansible-test sanity on the collection as users install it: python -m tests.sanity [--test NAME]"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from tests.rig.cache import REPOSITORY, run


def provide_get_pip():
    source = files("ansible_test").joinpath("_internal/python_requirements.py").read_text()
    version = re.search(r"pip='([0-9.]+)'", source)[1].replace(".", "_")
    if not (script := Path.home() / f".ansible/test/cache/get_pip_{version}.py").exists():
        script.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).with_name("get_pip.py"), script)


def needs_github():
    """Newer versions of ansible-test take one of pylint's dependencies from there, and not from the index."""
    return "github.com" in files("ansible_test").joinpath("_data/requirements/sanity.pylint.txt").read_text()


def main(words):
    provide_get_pip()
    if needs_github() and "--test" not in words:
        words = ["--skip-test=pylint", *words]
    # Outside the checkout: in a folder that git ignores, ansible-test finds no files and passes.
    with tempfile.TemporaryDirectory() as folder:
        run("ansible-galaxy", "collection", "install", "--offline", "--force", "-p", folder, REPOSITORY)
        command = ["ansible-test", "sanity", "--python", "{}.{}".format(*sys.version_info), *words]
        installed = Path(folder, "ansible_collections/gpufleet/lab")
        return subprocess.run(command, cwd=installed, timeout=1800, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
