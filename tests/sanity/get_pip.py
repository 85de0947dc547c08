"""Stands in for the get-pip.py that ansible-test would download, so that only the package index is needed."""

import ensurepip
import runpy
import sys
import sysconfig
from pathlib import Path

# Debian keeps the wheel outside the standard library.
folders = (sysconfig.get_config_var("WHEEL_PKG_DIR"), Path(ensurepip.__file__).with_name("_bundled"))
sys.path.insert(0, str(next(wheel for folder in folders if folder for wheel in Path(folder).glob("pip-*.whl"))))
words = [word for word in sys.argv[1:] if word not in ("--no-setuptools", "--no-wheel")]
sys.argv[1:] = ["install", "--ignore-installed", *words]
runpy.run_module("pip", run_name="__main__", alter_sys=True)
