"""The scripts and the page that the gateway's host gets from the role's folder."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._gateway.layout import PAGE_FILES, SCRIPTS


def read_scripts() -> dict[str, str]:
    folder = Path(__file__).parents[3] / "roles/llama_gateway/files"
    files = [*(folder / name for name in SCRIPTS), *(folder / "page" / name for name in PAGE_FILES)]
    return {file.name: file.read_text("utf-8") for file in files}
