"""The public names of a tree, each as a line of text. Run as a script, it prints those that a release promises."""

import ast
import importlib
import json
import re
import tempfile
from pathlib import Path

import yaml

from tests import simulator
from tests.rig.cache import REPOSITORY, run
from tests.simulator.facts import gather
from tests.support import ansible

COLLECTION = "ansible_collections.gpufleet.lab"
GOVERNOR = "roles/gpu_cooling/files/gpufleet_cooling"
# Tables in the code are found by a name that they hold, so they are free to move.
TABLES = {
    "doctor code": "host_unreachable",
    "gateway route": "/detokenize",
    "instance key": "start_timeout",
    "model key": "hf_repo",
    "cooling key": "dew_point_celsius",
}
# Between them, these fill the facts' lists and optional parts.
HOSTS = [("desk", "lost_card", "new_kernel_waiting"), ("rack",), ("attic",)]
# The keys below these facts depend on the host.
OPEN_MAPPINGS = ("unknown", "toolkits", "compilers")


def public(pattern):
    return [path for path in sorted(REPOSITORY.glob(pattern)) if not path.name.startswith("_")]


def options(owner, specs):
    for name, spec in (specs or {}).items():
        yield (place := f"{owner} {name}")
        if not spec.get("required"):
            yield f"{place} is optional"
        if "default" in spec:
            yield f"{place} default {json.dumps(spec['default'], sort_keys=True)}"
        yield from (f"{place} choice {choice}" for choice in spec.get("choices", ()))
        yield from (f"{place} alias {alias}" for alias in spec.get("aliases", ()))
        yield from options(place, spec.get("options") or spec.get("suboptions"))


def returned(owner, values):
    for name, value in (values or {}).items():
        yield f"{owner} {name}"
        yield from returned(f"{owner} {name}", value.get("contains"))


def plugins():
    for kind, folder in (("module", "modules"), ("filter", "filter"), ("lookup", "lookup"), ("become", "become")):
        if not (names := [f"gpufleet.lab.{path.stem}" for path in public(f"plugins/{folder}/*.py")]):
            continue
        output = ansible("ansible-doc", "--json", "--type", kind, *names).output
        for name, plugin in json.loads(output[output.index("{\n") :]).items():
            yield (owner := f"{kind} {name.rpartition('.')[2]}")
            yield from options(f"{owner} option", plugin["doc"].get("options"))
            yield from returned(f"{owner} returns", plugin["return"])


def facts_set(tasks):
    for task in tasks or ():
        yield from task.get("ansible.builtin.set_fact", ())
        for part in ("block", "rescue", "always"):
            yield from facts_set(task.get(part))


def rendered_defaults(roles):
    """As Ansible works them out, so a default may be written in another way as long as its value stays."""
    files = [path for role in roles for path in role.glob("defaults/main.yml")]
    values = {name: f"{{{{ {name} }}}}" for path in files for name in yaml.safe_load(path.read_text())}
    words = ["ansible", "localhost", "-m", "debug", "-a", json.dumps({"msg": values}), *(f"-e@{f}" for f in files)]
    output = ansible(*words, ANSIBLE_CALLBACK_RESULT_FORMAT="json").output
    return json.loads(output[output.index("{\n") :])["msg"]


def roles():
    # Private roles have no variables to give defaults for.
    folders = [path.parents[1] for path in REPOSITORY.glob("roles/*/defaults/main.yml")]
    defaults = rendered_defaults(folders)
    for role in folders:
        for entry, spec in yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"].items():
            if (role / f"tasks/{entry}.yml").exists() and "Private" not in spec["short_description"]:
                yield f"role {role.name} entry {entry}"
            variables = {
                name: {**option, "default": defaults[name]} if name in defaults else option
                for name, option in spec.get("options", {}).items()
            }
            yield from options(f"role {role.name} variable", variables)
        for path in role.glob("tasks/**/*.yml"):
            names = facts_set(yaml.safe_load(path.read_text()))
            yield from (f"role {role.name} sets {name}" for name in names if name.startswith(role.name))


def key_paths(value, place, skipped=()):
    """Every key in some JSON, as in `cards[].link.width`."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{place}[]", skipped)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{place}.{key}"
            if key not in skipped:
                yield from key_paths(item, f"{place}.{key}", skipped)


def gpu_facts():
    for host in HOSTS:
        with tempfile.TemporaryDirectory() as root:
            yield from key_paths(gather(simulator.load(*host), Path(root))[0], "fact gpu", OPEN_MAPPINGS)


def commands():
    yield from (f"playbook {path.stem}" for path in public("playbooks/*.yml"))
    rules = run("make", "--print-data-base", "--question", "--no-builtin-rules", ".PHONY", cwd=REPOSITORY, check=False)
    yield from (f"make {target}" for target in re.search(r"(?m)^\.PHONY:(.*)", rules)[1].split())


def import_file(path):
    return importlib.import_module(".".join([COLLECTION, *path.relative_to(REPOSITORY).with_suffix("").parts]))


def table_entries(table):
    """A model's keys are listed under its kind, which is a key too."""
    nested = [keys for keys in table.values() if isinstance(keys, tuple)] if isinstance(table, dict) else []
    return [*table, *(key for keys in nested for key in keys)]


def tables():
    for path in REPOSITORY.glob("plugins/module_utils/*/[a-z]*.py"):
        source = path.read_text()
        for kind in (kind for kind, known in TABLES.items() if f'"{known}"' in source):
            for table in vars(import_file(path)).values():
                if isinstance(table, (tuple, frozenset, dict)) and TABLES[kind] in table:
                    yield from (f"{kind} {name}" for name in table_entries(table))


def metrics():
    text = import_file(REPOSITORY / GOVERNOR / "metrics.py").as_metrics({"cards": {}, "instances": {}})
    yield from (f"governor metric {name}" for name in re.findall(r"# TYPE (\S+)", text))


def text_of(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in REPOSITORY.glob(pattern))


def unlisted():
    """Names that no table holds, as (kind, name). The search also finds words that are no names."""
    for kind, pattern, files in (
        ("governor command", r'"([a-z-]+)"', [f"{GOVERNOR}/__main__.py"]),
        ("gateway route", r"[ \"](/(?:v1/)?[a-z]+)\b(?![/.])", ["plugins/module_utils/_gateway/frontend.py"]),
        ("shared variable", r"\b(gpufleet_[a-z_]+)", ["roles/**/*.yml", "playbooks/**/*.yml", "plugins/**/*.py"]),
    ):
        yield from ((kind, name) for name in re.findall(pattern, text_of(*files)))


def listed():
    return {*plugins(), *roles(), *gpu_facts(), *commands(), *tables(), *metrics()}


def present():
    return listed() | {f"{kind} {name}" for kind, name in unlisted()}


def promised():
    """Of the unlisted names, those that the manual or the governor's usage gives."""
    usage = ast.get_docstring(ast.parse(text_of(f"{GOVERNOR}/__main__.py")))
    manual = text_of("docs/*.md")
    told = {
        f"{kind} {name}"
        for kind, name in unlisted()
        if name in re.findall(r"[\w/-]+", usage if kind == "governor command" else manual)
    }
    return listed() | told


if __name__ == "__main__":
    print(*sorted(promised()), sep="\n")
