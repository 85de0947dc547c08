"""Unpack a release into the tests' cache: python -m tests.release.checkout COMMIT"""

import sys

from tests.rig.cache import REPOSITORY, cached, run


def checkout(commit):
    def unpack(folder):
        if not run("git", "rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}", cwd=REPOSITORY, check=False):
            sys.exit(f"This copy lacks commit {commit}. Use a clone with the whole history: git fetch --unshallow")
        run("git", "archive", f"--output={folder / 'tree.tar'}", commit, cwd=REPOSITORY)
        run("tar", "--extract", "--file=tree.tar", cwd=folder)
        (folder / "tree.tar").unlink()

    return cached(f"release-{commit}", unpack)


if __name__ == "__main__":
    print(checkout(sys.argv[1]))
