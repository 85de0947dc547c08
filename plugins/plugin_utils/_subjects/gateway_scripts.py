"""The scripts that the gateway's host gets from the role's folder."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._gateway.layout import SCRIPTS


def read_scripts() -> dict[str, str]:
    folder = Path(__file__).parents[3] / "roles/llama_gateway/files"
    return {name: (folder / name).read_text("utf-8") for name in SCRIPTS}
