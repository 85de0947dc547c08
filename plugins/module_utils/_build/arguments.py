"""The arguments that describe a build."""

from __future__ import annotations

from .._core.jobs import POLL_ARGUMENTS
from .machine import CPU_CHOICES

_SOURCE = {
    "path": {"type": "path", "required": True},
    "sha256": {"type": "str"},
    "commit": {"type": "str"},
    "subdir": {"type": "str"},
}
ARGUMENTS = {
    "source": {"type": "dict", "required": True, "options": _SOURCE},
    "patches": {"type": "list", "elements": "raw", "default": []},
    "toolchain": {"type": "dict", "default": {}},
    "targets": {"type": "list", "elements": "str", "default": ["llama-server"]},
    "cpu": {"type": "str", "choices": list(CPU_CHOICES), "default": "detect"},
    "nccl": {"type": "bool", "default": False},
    "openssl": {"type": "bool", "default": False},
    "web_ui": {"type": "raw"},
    "cmake_options": {"type": "dict", "default": {}},
    "keep_conversations": {"type": "raw", "default": False},
    "cache_pairs": {"type": "list", "elements": "str", "default": []},
    "runs_on": {"type": "dict"},
    "prove_start": {"type": "bool", "default": True},
    "prefix": {"type": "path", "required": True},
    "work_dir": {"type": "path", "required": True},
    "user": {"type": "str", "required": True},
    "jobs": {"type": "int", "default": 0},
    "ccache": {"type": "bool", "default": True},
    "timeout": {"type": "int", "default": 14400},
    "wait": {"type": "bool", "default": True},
    **POLL_ARGUMENTS,
}
