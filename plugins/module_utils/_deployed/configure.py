"""Make what is stored for a server: its arguments, its environment, and a stamp of all its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from .._core.files import fingerprint
from .._core.process import require, run
from .._host.system import clean_environment
from .._llama.flags import Flag, arguments, parse_help
from .._llama.memory import Load
from .._llama.options import of_model, task_of
from .._llama.presets import presets
from .._model.server import Server
from .._models.spec import parts_of
from .record import Deployed, Launch, Router, StoredSettings

# A head's supervisor stays in memory. Raising this restarts every head, for a fix that must not wait.
_HEAD_REVISION = 2


def read_flags(binary: Path, user: str) -> dict[str, Flag]:
    return parse_help(read_help(binary, user))


def read_help(binary: Path, user: str) -> str:
    # With the cards hidden, --help does not spend seconds starting CUDA.
    answer = run([binary, "--help"], 120, environment={**clean_environment(), "CUDA_VISIBLE_DEVICES": ""}, user=user)
    return require(answer, f"{binary} --help")


def pinned_environment(cards: Sequence[str], own: Mapping[str, str]) -> dict[str, str]:
    return {**clean_environment(), **own, "CUDA_VISIBLE_DEVICES": ",".join(cards), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def load_of(server: Server, binary: Path) -> Load:
    environment = pinned_environment(server.cards, server.environment)
    return Load(binary, server.model.paths, server.cards, of_model(server.model), environment)


def without_web_pages(server: Server, flags: Mapping[str, Flag]) -> tuple[Server, list[str]]:
    """Close a server that has no key to pages in its users' browsers. Return it with any warning."""
    if "cors-origins" in (options := server.model.options):
        return server, []
    if "cors-origins" not in flags:
        fix = "Give it an api_key, or a later llama.cpp."
        return server, [f"Any web page can use '{server.name}', since its build has no flag cors-origins. {fix}"]
    return replace(server, model=replace(server.model, options={**options, "cors-origins": "localhost"})), []


def configure(
    server: Server, binary: Path, flags: Mapping[str, Flag], api_key: str | None, key_file: Path, unit: str | None
) -> Deployed:
    made = _configure(server, binary, flags, api_key, key_file, unit)
    if remote := server.remote_cards:
        ties = [(card.name, card.address, card.port, card.authority, card.variant) for card in remote]
        return replace(made, stamp=fingerprint([made.stamp, ties, _HEAD_REVISION]), remote=remote)
    if not (shelf := server.shelf):
        return made
    # What a model is tested for does not depend on the key or the unit.
    shelved = {one.shelved: _configure(one, binary, flags, None, key_file, None) for one in server.members}
    empty = _configure(replace(server, shelf=replace(shelf, models={})), binary, flags, api_key, key_file, unit)
    router = Router(
        presets(server, flags), shelf.max_loaded or 1, shelf.idle_seconds, list(shelf.load_at_start), empty.stamp
    )
    return replace(made, stamp=fingerprint([made.stamp, asdict(router)]), router=router, shelved=shelved)


def _configure(
    server: Server, binary: Path, flags: Mapping[str, Flag], api_key: str | None, key_file: Path, unit: str | None
) -> Deployed:
    model, endpoint = server.model, server.endpoint
    files = [Path(part) for first in server.files for part in parts_of(first.path)]
    launch = Launch(
        argv=[str(binary), *arguments(server, flags)],
        environment=pinned_environment(server.cards, server.environment),
        files=[str(file) for file in files],
        api_key_file=str(key_file) if api_key else None,
        host=endpoint.address,
        port=endpoint.port,
        status_port=endpoint.status_port,
        cards=server.cards,
    )
    task = task_of(model.options)
    settings = StoredSettings(
        str(binary), model.alias, task, model.paths, of_model(model), endpoint.tls, endpoint.prefix
    )
    versions = [(file.stat().st_size, file.stat().st_mtime_ns) for file in (binary, *files) if file.exists()]
    # A shelf's models are not tested anew for it.
    kept = 0 if server.shelved else server.conversation_bytes
    stamp = fingerprint([asdict(launch), api_key, unit, versions, *filter(None, [kept])])
    return Deployed(launch, stamp, api_key, settings, conversation_bytes=kept)
