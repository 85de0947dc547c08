"""What the cuda_toolchain role installs for its plan. No I/O."""

from __future__ import annotations

from .._model.change import Action, Change
from .steps import ToolchainStep


def toolchain_changes(step: ToolchainStep, driver_guessed: bool) -> list[Change]:
    toolkit, compiler = step["plan"]["toolkit"], step["plan"]["host_compiler"]
    if step["step"] == "ready" or not (toolkit and compiler):
        return []
    changes, name = [], f"CUDA toolkit {toolkit['version']}"
    # Which toolkits NVIDIA's repository has shows only once it is added.
    certain = not driver_guessed and step["step"] != "nvidia_repository"
    if not toolkit["installed"]:
        origin = "NVIDIA's repository" if toolkit["source"] == "nvidia" else "conda-forge, with its own GCC"
        if step["step"] == "nvidia_repository":
            origin += ", or else from conda-forge"
        reason = f"no installed one suits the cards and the driver, so it comes from {origin}"
        changes.append(Change(Action.INSTALL, name, reason, certain=certain))
    if not compiler["installed"] and (package := compiler.get("package")):
        changes.append(Change(Action.INSTALL, package, f"{name} accepts no installed GCC", certain=certain))
    return changes
