"""Run pytest on Python 3.9, with libraries from these folders: -m tests.oldest_python FOLDER:FOLDER [ARGUMENTS]"""

import re
import sys

# Of ansible-core, only module_utils runs on 3.9.
CONTROLLER_ONLY = re.compile(r"jinja2|ansible\.(?!module_utils|release|_vendor)")


class SkipControllerTests:
    @staticmethod
    def find_spec(name, path, target=None):
        if CONTROLLER_ONLY.match(name):
            sys.modules["pytest"].skip(f"needs {name}, which only the controller has", allow_module_level=True)


if __name__ == "__main__":
    # Not by PYTHONPATH, which would reach the newer Pythons that some tests start.
    sys.path += sys.argv[1].split(":")
    import pytest

    sys.meta_path.insert(0, SkipControllerTests)
    sys.exit(pytest.main(sys.argv[2:]))
