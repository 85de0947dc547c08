"""Write docs/reference.md from the roles' argument specs and the plugins' documentation: make reference"""

import json
import re

import yaml

from tests.rig.cache import REPOSITORY
from tests.support import ansible

PAGE = REPOSITORY / "docs/reference.md"
HEAD = """# Reference

This page describes every variable of the roles, and every option of the plugins. `ansible-doc` shows the
same text, as in `ansible-doc -t role gpufleet.lab.llama_server`. The type `raw` means that a value may be written in
several forms, which its description gives.

`make reference` writes this page from the roles' argument specs and the plugins, so make any change there."""
SHARED = "gpufleet"


def text(value):
    joined = " ".join(value) if isinstance(value, list) else value
    plain = re.sub(r"\b(?:[CVOMEP]|RV)\(([^)]*?)(?:#\w+)?\)", r"`\1`", joined)
    linked = re.sub(r"docs/(\w+\.md)", r"[\1](\1)", plain)
    return " ".join(linked.split()).replace("|", "\\|")


def code(value):
    shown = value if isinstance(value, str) and value else json.dumps(value)
    return "`" + shown.replace("|", "\\|") + "`"


def rows(options, prefix=""):
    for name, option in options.items():
        kind = ", ".join(map(code, option.get("choices", []))) or option.get("type", "str")
        default = "required" if option.get("required") else code(option["default"]) if "default" in option else ""
        yield f"| `{prefix}{name}` | {kind} | {default} | {text(option['description'])} |"
        yield from rows(option.get("suboptions", {}), f"{prefix}{name}.")


def tables(options):
    """A role's variable that has keys of its own gets a further table, which other pages can link to."""
    yield "\n".join(["| Name | Type | Default | Meaning |", "|---|---|---|---|", *rows(options)])
    for name, option in options.items():
        if "options" in option:
            yield f"### Keys of `{name}`"
            yield from tables(option["options"])


def section(title, spec):
    summary = f"{text(spec['short_description'])}. {text(spec.get('description', ''))}".strip()
    return "\n\n".join([f"## {title}", summary, *tables(spec.get("options", {}))])


def role_specs():
    """The main entry point of each role that has defaults for users to override, after the shared variables."""
    names = [SHARED, *sorted(path.parents[1].name for path in REPOSITORY.glob("roles/*/defaults/main.yml"))]
    files = {name: REPOSITORY / "roles" / name / "meta/argument_specs.yml" for name in names}
    return {name: yaml.safe_load(file.read_text())["argument_specs"]["main"] for name, file in files.items()}


def documented(kind, folder):
    """As ansible-doc reads them, with their shared fragments."""
    names = [f"gpufleet.lab.{path.stem}" for path in sorted(REPOSITORY.glob(f"plugins/{folder}/[a-z]*.py"))]
    output = ansible("ansible-doc", "--json", "--type", kind, *names).output
    found = json.loads(output[output.index("{\n") :])
    return {name.rpartition(".")[2]: found[name]["doc"] for name in names}


def render():
    folders = {"module": "modules", "filter": "filter", "lookup": "lookup"}
    kinds = {"role": role_specs(), **{kind: documented(kind, folder) for kind, folder in folders.items()}}
    contents = [
        f"- {kind.title()}s: " + ", ".join(f"[{name}](#{kind}-{name})" for name in specs)
        for kind, specs in kinds.items()
    ]
    sections = [
        section(f"{kind.title()} `{name}`", spec) for kind, specs in kinds.items() for name, spec in specs.items()
    ]
    return "\n\n".join([HEAD, "\n".join(contents), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
