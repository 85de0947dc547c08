"""Linters let some newer syntax through, so the real Python 3.9 reads all that runs on hosts."""

from tests.rig.__main__ import make_python_3_9
from tests.rig.cache import REPOSITORY, cached, run

COMPILE = "import sys; print(len([compile(open(path, 'rb').read(), path, 'exec') for path in sys.argv[1:]]))"


def test_python_3_9_compiles_the_code_for_hosts():
    files = [*REPOSITORY.glob("plugins/module*/**/*.py"), *REPOSITORY.glob("roles/*/files/**/*.py")]
    assert int(run(cached("python3.9", make_python_3_9) / "prefix/bin/python3.9", "-c", COMPILE, *files)) > 100
