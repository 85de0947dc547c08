"""The models of an instance, as the inventory gives them: one, or a shelf. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from .._core.errors import FleetError, all_errors
from .._core.inputs import as_bool, as_bytes, as_duration, as_int, as_list, as_mapping, as_tokens
from .._llama.flags import flag_name, read_options
from .._llama.options import SPECULATION, is_on
from .._model.model import Model, ModelFile
from .._model.server import MOST_LOADED, Shelf, label_of
from .._models.names import read_name
from .._models.resolving import AskedName
from .._models.spec import (
    DRAFTER,
    DRAFTER_KINDS,
    PROJECTOR,
    SPARE_DRAFTER,
    Meaning,
    key_of,
    parts_of,
    read_model,
    short_name,
)
from .endpoints import VARIABLE, enabled_instances, place_of, read_offer, shelf_entries

MODEL_KEYS = ("model", "mmproj", "draft")
_SHELF_KEYS = ("max_loaded", "unload_after")
INSTANCE_KEYS = (
    *MODEL_KEYS, "cards", "context", "parallel", "host", "port", "alias", "api_key", "allow_unauthenticated",
    "pdl", "options", "environment", "start_timeout", "status_port", "enabled", "build", "remote_cards", "models",
    "keep_conversations", *_SHELF_KEYS,
)  # fmt: skip
# These concern the router's own port.
_OF_THE_ROUTER = r"ssl-.*|api-prefix|(no-)?cors-.*|path|(no-)?(web)?ui(-.*)?|threads-http|to|timeout|(no-)?log-.*"
# A model that sleeps keeps its card, and fails the request that comes as it is unloaded.
_NOT_ON_A_SHELF = {r"(no-)?models-.*": "max_loaded", r"sleep-idle-seconds": "unload_after"}


def given_keys(name: str, value: object) -> dict[str, object]:
    return {
        key: item for key, item in as_mapping(value, f"{VARIABLE}.{name}", INSTANCE_KEYS).items() if item is not None
    }


def _entries(name: str, given: Mapping[str, object]) -> dict[str, Mapping[str, object]]:
    """Return the entry of each of an instance's models, enabled or not, by its name on the shelf."""
    return {**shelf_entries(name, given, also_disabled=True)} or {"": given}


def _is_off(value: object) -> bool:
    return str(value).strip().lower() in ("false", "none")


def short_names(instances: object, needed: bool) -> list[AskedName]:
    enabled = enabled_instances(instances)
    served = {(name, key) for name, value in enabled.items() for key in ("", *shelf_entries(name, value)) if needed}
    return [
        AskedName(
            text=text,
            role=_role(key, entry, place_of(name, shelved)),
            where=f"{place_of(name, shelved)}.{key}",
            needed=(name, shelved) in served,
        )
        for name, value in as_mapping(instances, VARIABLE).items()
        for shelved, entry in _entries(name, given_keys(name, value)).items()
        for key, file in _named_files(entry, place_of(name, shelved)).items()
        if (text := short_name(file)) is not None
    ]


def _has_no_projector(given: Mapping[str, object], where: str) -> bool:
    """Say whether `mmproj`, or llama-server's switch for it, turns the repository's projector down."""
    options = {flag_name(key): item for key, item in as_mapping(given.get("options"), f"{where}.options").items()}
    is_own = is_on(options, "no-mmproj") and "no-mmproj" not in as_list(given.get("inherited"))
    if "mmproj" in given and not _is_off(given["mmproj"]) and is_own:
        raise FleetError(f"{where} has both mmproj and options.no-mmproj. Remove one.")
    is_switched_off = any(is_on(options, name) for name in ("no-mmproj", "no-mmproj-auto")) or not is_on(
        {"mmproj-auto": True, **options}, "mmproj-auto"
    )
    return _is_off(given["mmproj"]) if "mmproj" in given else is_switched_off


def _named_files(given: Mapping[str, object], where: str) -> dict[str, object]:
    left_out = ["mmproj"] * _has_no_projector(given, where)
    left_out += ["draft"] * _is_off(given.get("draft", ""))
    files = {key: given[key] for key in MODEL_KEYS if key in given and key not in left_out}
    return {**files, "draft": given["model"]} if _role("draft", given, where) == SPARE_DRAFTER else files


def _role(key: str, given: Mapping[str, object], where: str) -> str:
    """Say what a short name under this key is to stand for."""
    if key != "draft":
        return PROJECTOR if key == "mmproj" else ""
    options = {flag_name(flag): item for flag, item in as_mapping(given.get("options"), f"{where}.options").items()}
    kinds = re.findall(r"draft-([a-z]+3?)", str(options.get(SPECULATION)))
    if "draft" not in given:
        is_on_hub = not (short_name(given.get("model")) or "~").startswith("~")
        return SPARE_DRAFTER if is_on_hub and "mtp" in kinds else ""
    if not kinds:
        return DRAFTER
    return f"{DRAFTER} of the kind {kinds[0]}" if kinds[0] in DRAFTER_KINDS else ""


@dataclass(frozen=True)
class ModelReader:
    folder: str
    meanings: Mapping[str, Meaning] = field(default_factory=dict)

    def read(self, name: str, given: Mapping[str, object]) -> tuple[Model, Shelf | None]:
        where = f"{VARIABLE}.{name}"
        if "models" not in given:
            for key in (key for key in _SHELF_KEYS if key in given):
                raise FleetError(f"{where}.{key} is for models that load on demand. Write models: {{{name}: ...}}.")
            return self._model(name, given), None
        for key in (key for key in (*MODEL_KEYS, "alias") if key in given):
            raise FleetError(f"{where} has both models and {key}. Move {key} into the entry of a model.")
        if not (entries := shelf_entries(name, given)):
            raise FleetError(f"{where}.models is empty. Give each model a name: {{qwen: org/repo:Q4_K_M}}.")
        shared = read_options(given.get("options"), f"{where}.options", given)
        router = {flag: item for flag, item in shared.items() if re.fullmatch(_OF_THE_ROUTER, flag)}
        _idle_seconds(given, where)
        most = as_int(given["max_loaded"], f"{where}.max_loaded", 1, 16) if "max_loaded" in given else None
        models, idle, at_start = {}, dict[str, int](), list[str]()
        with all_errors() as check:
            for key, entry in entries.items():
                with check():
                    place = place_of(name, key)
                    idle |= {key: seconds} if (seconds := _idle_seconds(entry, place)) else {}
                    at_start += [key] * as_bool(entry.get("load_at_start", False), f"{place}.load_at_start")
                    models[key] = _shelved(self._model(name, entry, key), router, key in idle, place)
        _refuse_shared_names(models, where)
        if len(at_start) > (most or MOST_LOADED):
            raise FleetError(
                f"{where}.models: {len(at_start)} have load_at_start, and only {most or MOST_LOADED} may be loaded at "
                "once. Raise max_loaded, or choose fewer."
            )
        return Model(name, {}, options=router), Shelf(models, most, idle, at_start)

    def files(self, given: Mapping[str, object], where: str) -> Iterator[tuple[str, ModelFile]]:
        """Yield the files of an entry, less any short name that has no meaning yet."""
        values = _named_files(given, where)
        for key, value in list(values.items()):
            if (text := short_name(value)) is None:
                continue
            if not text.startswith("~"):
                read_name(text, f"{where}.{key}")
            if not ((meaning := self.meanings.get(key_of(text, _role(key, given, where)))) and meaning["file"]):
                del values[key]
                continue
            values[key] = {**(value if isinstance(value, Mapping) else {}), **meaning["file"]}
            if key == "model" and meaning["projector"] and not _has_no_projector(given, where):
                values["mmproj"] = given.get("mmproj", meaning["projector"])
        for key, value in values.items():
            yield key, read_model(value, f"{where}.{key}", self.folder, projector=key == "mmproj")

    def _model(self, name: str, given: Mapping[str, object], shelved: str = "") -> Model:
        where = place_of(name, shelved)
        with all_errors() as check:
            with check():
                offer = read_offer(name, given, shelved)
            with check():
                if "model" not in given:
                    raise FleetError(f"{where} needs a model: a name such as org/repo:Q4_K_M, or a path on the host.")
                files = dict(self.files(given, where))
            with check():
                context = as_tokens(given["context"], f"{where}.context") if "context" in given else None
            options = read_options(given.get("options"), f"{where}.options", given)
        slots = offer.slots if "parallel" in given else None
        return Model(offer.alias, files, context, slots, options, as_list(given.get("inherited")))


def conversation_bytes(given: Mapping[str, object], where: str) -> int:
    value = given.get("keep_conversations")
    is_off = _is_off(value) or str(value).strip().lower() in ("0", "no", "off")
    return 0 if is_off else as_bytes(value, f"{where}.keep_conversations")


def _idle_seconds(given: Mapping[str, object], where: str) -> int | None:
    after = given.get("unload_after", "never")
    is_never = _is_off(after) or str(after).strip().lower() == "never"
    return None if is_never else as_duration(after, f"{where}.unload_after")


def _shelved(model: Model, router: Mapping[str, object], unloads: bool, where: str) -> Model:
    for flag, value in model.options.items():
        if re.fullmatch(_OF_THE_ROUTER, flag) and (flag, value) not in router.items():
            raise FleetError(f"{where}.options.{flag} holds for all models. Move it to the instance's own options.")
        for pattern, key in _NOT_ON_A_SHELF.items():
            if re.fullmatch(pattern, flag):
                raise FleetError(f"{where}.options: {flag} does not go with models. Use the instance's {key}.")
    if unloads and (is_on(model.options, "no-slots") or not is_on({"slots": True, **model.options}, "slots")):
        raise FleetError(f"{where}.options: unload_after tells from the slots when a model is idle. Leave them on.")
    return replace(model, options={flag: value for flag, value in model.options.items() if flag not in router})


def _refuse_shared_names(models: Mapping[str, Model], where: str) -> None:
    owners = {key: key for key in models}
    for key, model in models.items():
        for name in model.names:
            if owners.setdefault(name, key) != key:
                raise FleetError(f"{where}.models: {owners[name]} and {key} are both called '{name}'. Change an alias.")


def files_by_instance(instances: object, folder: str, meanings: Mapping[str, Meaning]) -> dict[str, list[str]]:
    """Return every path that each instance or shelved model names, be it enabled or not. That needs no facts."""
    reader, found = ModelReader(folder, meanings), dict[str, list[str]]()
    for name, value in as_mapping(instances, VARIABLE).items():
        for shelved, entry in _entries(name, given_keys(name, value)).items():
            where, paths = place_of(name, shelved), found.setdefault(label_of(name, shelved), [])
            paths += [part for __, file in reader.files(entry, where) for part in parts_of(file.path)]
            words = [
                str(word)
                for item in as_mapping(entry.get("options"), f"{where}.options").values()
                for word in as_list(item)
            ]
            paths += [path for word in words for path in re.split(r"[,:]", word) if path.startswith("/")]
    return found
