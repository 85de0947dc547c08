"""Write docs/reference.md from the roles' argument specs and the plugins' documentation: make reference"""

import json
import re

import yaml

from tests.rig.cache import REPOSITORY
from tests.support import ansible

PAGE = REPOSITORY / "docs/reference.md"
HEAD = """# Reference

Every variable and option. `make reference` writes this page from the argument specs, and the tests check that it is
current. Settings that several roles share are in [your own lab](lab.md#shared-settings)."""


def text(value):
    joined = " ".join(value) if isinstance(value, list) else value
    plain = re.sub(r"\b(?:[CVOMEP]|RV)\(([^)]*?)(?:#\w+)?\)", r"`\1`", joined)
    return " ".join(plain.split()).replace("|", "\\|")


def code(value):
    shown = value if isinstance(value, str) and value else json.dumps(value)
    return "`" + shown.replace("|", "\\|") + "`"


def rows(options, prefix=""):
    for name, option in options.items():
        kind = ", ".join(map(code, option.get("choices", []))) or option.get("type", "str")
        default = "required" if option.get("required") else code(option["default"]) if "default" in option else ""
        yield f"| `{prefix}{name}` | {kind} | {default} | {text(option['description'])} |"
        yield from rows(option.get("options") or option.get("suboptions") or {}, f"{prefix}{name}.")


def section(title, spec):
    table = ["| Name | Type | Default | Meaning |", "|---|---|---|---|", *rows(spec.get("options", {}))]
    summary = f"{text(spec['short_description'])}. {text(spec.get('description', ''))}".strip()
    return "\n\n".join([f"## {title}", summary, "\n".join(table)])


def documented(kind, folder):
    """As ansible-doc reads them, with their shared fragments."""
    names = [f"gpufleet.lab.{path.stem}" for path in sorted(REPOSITORY.glob(f"plugins/{folder}/[a-z]*.py"))]
    output = ansible("ansible-doc", "--json", "--type", kind, *names).output
    found = json.loads(output[output.index("{\n") :])
    return {name.rpartition(".")[2]: found[name]["doc"] for name in names}


def render():
    sections = [HEAD]
    for path in sorted(REPOSITORY.glob("roles/*/meta/argument_specs.yml")):
        if spec := yaml.safe_load(path.read_text())["argument_specs"].get("main"):
            sections.append(section(f"Role `{path.parents[1].name}`", spec))
    for kind, folder in (("module", "modules"), ("filter", "filter")):
        sections += [section(f"{kind.title()} `{name}`", spec) for name, spec in documented(kind, folder).items()]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
