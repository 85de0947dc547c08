"""Helpers that several tiers of tests share."""

import contextlib
import os
import re
import struct
import subprocess
import time
from collections import UserDict
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._model.model import Model, ModelFile
from ansible_collections.gpufleet.lab.plugins.module_utils._model.server import Device, Endpoint, Server
from tests.rig.cache import REPOSITORY


@contextlib.contextmanager
def refused(*phrases):
    with pytest.raises(FleetError) as caught:
        yield
    for phrase in phrases:
        assert phrase in str(caught.value)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def role_defaults(role):
    """Without the role's prefix."""
    defaults = yaml.safe_load((REPOSITORY / "roles" / role / "defaults/main.yml").read_text())
    return {name.removeprefix(f"{role}_"): value for name, value in defaults.items()}


def gguf(weights=64, tensor_type=0, data=None, **fields):
    """A GGUF file with one tensor, of 32-bit floats unless told otherwise."""

    def string(text):
        return struct.pack("<Q", len(text)) + text

    header = b"GGUF" + struct.pack("<IQQ", 3, 1, 2 + len(fields))
    header += string(b"tokens") + struct.pack("<IIQ", 9, 8, 2) + string(b"a") + string(b"bc")
    for key, value in fields.items():
        packed = (
            struct.pack("<I", 8) + string(value.encode()) if isinstance(value, str) else struct.pack("<II", 4, value)
        )
        header += string(key.encode()) + packed
    header += string(b"general.alignment") + struct.pack("<II", 4, 64)
    header += string(b"weight") + struct.pack("<IQIQ", 1, weights, tensor_type, 0)
    return header + bytes(-len(header) % 64) + (bytes(4 * weights) if data is None else data)


@dataclass
class Run:
    code: int
    output: str

    @property
    def changed(self):
        assert self.code == 0, self.output
        return sum(map(int, re.findall(r" changed=(\d+) ", self.output)))

    @property
    def error(self):
        """The message of the run's only failure, on one line."""
        failures = re.findall(r"^(?:fatal|failed): .*?(?=^\S|\Z)", self.output, re.MULTILINE | re.DOTALL)
        assert self.code != 0, self.output
        assert len(failures) == 1, self.output
        assert "Traceback" not in self.output
        return " ".join(failures[0].replace("''", "'").split())


def ansible_environment(**extra):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    as_make_does = {"ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"), "PYTHONWARNINGS": "ignore:DSA is deprecated"}
    return {**inherited, **as_make_does, "ANSIBLE_NOCOLOR": "1", **extra}


def ansible(*words, cwd=REPOSITORY, **environment):
    result = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env=ansible_environment(**environment),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
        check=False,
    )
    return Run(result.returncode, result.stdout)


def server(name="a", path="/m.gguf", cards=(), port=8080, environment=None, **model):
    files = {"model": ModelFile(f"{name}.model", "path", path, path)}
    devices = [Device("here", uuid) for uuid in cards]
    endpoint = Endpoint("127.0.0.1", port, port + 10000)
    return Server("here", name, endpoint, devices, Model(name, files, **model), environment or {})


def deployed(binary="/bin/llama-server", api_key=None, **keys):
    return configure(server(**keys), Path(binary), {}, api_key, Path("/a.key"), None)


class Records(UserDict):
    """A layout's instances, as a mapping."""

    def __init__(self, layout):
        self.layout = layout

    @property
    def data(self):
        return self.layout.read_all()

    def __setitem__(self, name, stored):
        self.layout.write(name, stored)


def faults_in(facts, *binaries):
    """The codes of the errors and warnings, in the doctor's order."""
    return [finding["code"] for finding in diagnose(facts, binaries) if finding["severity"] != "note"]


def gpu_host(capabilities, driver="595.84", toolkits=(), gccs=(13,), glibc="2.39", system=None, flavour=None):
    """Facts of a host with a card for each capability."""
    cards = [
        {"address": f"0000:0{index}:00.0", "name": f"Card {capability}", "compute_capability": capability}
        for index, capability in enumerate(capabilities.split())
    ]
    return {
        "cards": cards,
        "driver": {"loaded": driver, "flavour": flavour},
        "toolkits": [
            {
                "root": f"/usr/local/cuda-{version[:4]}",
                "nvcc": f"/usr/local/cuda-{version[:4]}/bin/nvcc",
                "version": version,
            }
            for version in toolkits
        ],
        "compilers": [{"path": f"/usr/bin/g++-{major}", "version": f"{major}.2.0"} for major in gccs],
        "glibc": glibc,
        "host": dict(zip(("distribution", "release"), system.split())) if system else None,
    }


def with_server(scenario, arguments, environment="", maps="/usr/lib/libcudart.so.12"):
    files = {"comm": "llama-server", "cmdline": arguments.replace(" ", "\0"), "environ": environment, "maps": maps}
    return {**scenario, "files": {f"proc/77/{name}": text for name, text in files.items()}, "software": {}}
