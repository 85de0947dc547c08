"""Code for managed hosts, run by the real Python 3.9. Linters let through much that only a newer one has."""

import contextlib
import json
import re
import sys
from pathlib import Path

import ansible as ansible_core
import pytest

from tests import simulator
from tests.rig.__main__ import make_python_3_9
from tests.rig.cache import REPOSITORY, cached, require_packages, run
from tests.rig.driver_packages import compile_libcuda
from tests.rig.hub import Hub
from tests.simulator import nvml
from tests.support import ansible, gguf

# The last releases for 3.9. pip would choose their dependencies for the Python that runs it, so all are named.
LIBRARIES = (
    "pytest==8.4.2 iniconfig==2.1.0 pluggy==1.6.0 packaging==25.0 pygments==2.19.2 exceptiongroup==1.3.0 tomli==2.2.1 "
    "typing-extensions==4.15.0 PyYAML==6.0.3 jmespath==1.0.1"
)
HOST_CODE = [*REPOSITORY.glob("plugins/module*/**/*.py"), *REPOSITORY.glob("roles/*/files/**/*.py")]
# Tests that evaluate annotations, which hosts never do, and those of code that runs only on the controller.
NEED_A_NEWER_PYTHON = ("test_fact_types.py", "test_getting_started.py")
IMPORT = "import importlib, sys; print(len([importlib.import_module(name) for name in sys.argv[1:]]))"


@pytest.fixture(scope="module")
def python():
    return cached("python3.9", make_python_3_9) / "prefix/bin/python3.9"


@pytest.fixture(scope="module")
def library():
    def make(folder):
        options = ("--python-version=3.9", "--only-binary=:all:", "--no-deps", "--target", folder)
        run(sys.executable, "-m", "pip", "install", "-qq", *options, *LIBRARIES.split())

    return cached("python3.9-tests", make, __file__)


@pytest.fixture
def module_utils(tmp_path):
    """A folder with ansible-core alone, whose module_utils run on 3.9 as they do on a host."""
    (tmp_path / "ansible").symlink_to(Path(ansible_core.__file__).parent)
    return tmp_path


def test_every_file_for_hosts_is_imported(python, module_utils):
    names = [".".join(path.relative_to(REPOSITORY).with_suffix("").parts) for path in HOST_CODE]
    environment = {"PYTHONPATH": f"{REPOSITORY / '.collections'}:{module_utils}"}
    imported = run(python, "-c", IMPORT, *(f"ansible_collections.gpufleet.lab.{n}" for n in names), env=environment)
    assert int(imported) > 100


def test_the_tests_of_host_code_pass(python, library, module_utils):
    nvml.binding()  # this Python has no pip to fetch it with
    candidates = [*sorted(REPOSITORY.glob("tests/unit/test_*.py")), REPOSITORY / "tests/integration/test_governor.py"]
    files = [path for path in candidates if re.search(r"(?m)^from \S+\.(module_utils|files)\b", path.read_text())]
    files = [path for path in files if path.name not in NEED_A_NEWER_PYTHON]
    words = ("-q", "--tb=short", "-p", "no:cacheprovider", *files)
    result = ansible(python, "-m", "tests.oldest_python", f"{library}:{module_utils}", *words)
    assert result.code == 0, result.output
    assert int(re.search(r"(\d+) passed", result.output)[1]) > 500


def test_the_public_modules_do_their_work(python, tmp_path):
    require_packages("g++", "cmake", "ninja-build")
    compile_libcuda(tmp_path / "libcuda.so.1")
    program = simulator.install(simulator.load("twin"), host := tmp_path / "host")
    simulator.write(tmp_path / "boot/etc/default/grub", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"')
    variables = {"ansible_python_interpreter": python, "root": host, "nvidia_smi": program, "scratch": tmp_path}
    playbook = Path(__file__).with_name("public_modules.yml")
    with contextlib.closing(Hub({"M-Q4_K_M.gguf": gguf()})) as hub:
        result = ansible("ansible-playbook", "-e", json.dumps({**variables, "hub": hub.url}, default=str), playbook)
    assert result.changed == 3
