"""Refuse to download a model that its instance could not load. Only the model's header is fetched."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._core.errors import FleetError
from .._deployed.configure import load_of
from .._gpu.selection import label
from .._host.system import ram_mib
from .._llama.memory import HOST, PROCESS_MIB, NoEstimate, estimate
from .._llama.options import PLACING, generates, of_model
from .._model.model import ModelFile
from .._model.server import Server
from .._models.gguf import read_header
from .._models.headers import without_weights
from .._models.hub import Hub
from .._models.shape import read_shape
from .._models.store import downloads_of
from .._models.web import Web
from .._placement.deriving import least_options
from .request import ServingRequest

# llama.cpp keeps these in the host's memory in any case.
_ON_THE_HOST = ("token_embd", "per_layer_token_embd")


@dataclass(frozen=True)
class Admission:
    request: ServingRequest

    def check(self, file: ModelFile, hub: Hub) -> None:
        users = [
            one
            for server in self.request.servers
            for one in server.members
            if one.model.paths["model"] == file.path
            # Before its workers are set up, what they hold is not known.
            and all(lender.cards for lender in one.lenders)
        ]
        if file.convert or not users:
            return
        with contextlib.ExitStack() as stack:
            try:
                web = Web(hub.token if file.kind == "hf_repo" else None, hub.report)
                parts = stack.enter_context(without_weights(downloads_of(file, hub), web))
            except FleetError:
                return  # the download will say what is wrong
            for server in users:
                self._check(server, parts)

    def _check(self, server: Server, parts: Sequence[Path]) -> None:
        cards = [card for card in self.request.cards if card.get("uuid") in server.cards]
        needed, memory = self._least_mib(server, parts), sum(card.get("memory_mib") or 0 for card in cards)
        memory += sum(card.memory_mib for card in server.remote_cards)
        spills = of_model(server.model).get("n-gpu-layers") in ("auto", "-1")
        if 0 < memory < needed and not spills and "GGML_CUDA_ENABLE_UNIFIED_MEMORY" not in server.environment:
            names = " and ".join([*map(str, server.remote_cards), *map(label, cards)])
            raise FleetError(
                f"it was not downloaded, since it needs at least {needed:,} MiB, and {names} "
                f"can give {memory:,}. `make fit` shows which quantisations and contexts fit. To run a part of it on "
                "the CPU, set options: {n-gpu-layers: auto}."
            )

    def _least_mib(self, server: Server, parts: Sequence[Path]) -> int:
        """Return the MiB that the model needs without any allowance, so that nothing is refused that might fit."""
        experts = self._movable_mib(server, parts[0])
        beyond_ram = max(experts - ram_mib(), 0)
        if (binary := self.request.binary_of(server)) and not server.lenders:
            load = replace(load_of(server, binary), files={"model": str(parts[0])})
            in_ram = {"cpu-moe": "on"} if experts else {}
            with contextlib.suppress(NoEstimate):
                found = estimate(replace(load, options={**load.options, **in_ram}), self.request.user, alone=True)
                return sum(mib - PROCESS_MIB for uuid, mib in found.items() if uuid != HOST) + beyond_ram
        options = of_model(server.model)
        if options.keys() & PLACING or options.get("n-gpu-layers", "all") != "all":
            return 0
        tensors = [item for part in parts for item in read_header(part).tensors.items()]
        return sum(size for name, size in tensors if not name.startswith(_ON_THE_HOST)) // 2**20 - experts + beyond_ram

    def _movable_mib(self, server: Server, first_part: Path) -> int:
        """Return the MiB of the experts that would be left in RAM if the cards are too small."""
        load = replace(load_of(server, Path()), files={"model": str(first_part)})
        shape = read_shape(first_part) if generates(server.model) and not server.lenders else None
        return int(sum(shape.experts.values())) if shape and least_options(load) else 0
