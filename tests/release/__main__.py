"""Record the public names of a release, which the tests then require: python -m tests.release COMMIT"""

import os
import sys
from pathlib import Path

from tests.release.checkout import checkout
from tests.rig.cache import run

HERE = Path(__file__).resolve().parent


def record(commit):
    tree = checkout(commit)
    # With this path, the script's imports find the release's code and simulator.
    names = run(sys.executable, "-P", HERE / "names.py", cwd=tree, env={**os.environ, "PYTHONPATH": str(tree)})
    (HERE / commit).mkdir(exist_ok=True)
    (HERE / commit / "names.txt").write_text(names)


if __name__ == "__main__":
    record(sys.argv[1])
