"""Random command lines of llama-server, and the way from such a text to the server that the inventory would start."""

import random
import shlex
from pathlib import Path

import jmespath
from ansible.parsing.dataloader import DataLoader

from ansible_collections.gpufleet.lab.plugins.module_utils._adopt.instances import Holdings, adopt
from ansible_collections.gpufleet.lab.plugins.module_utils._adopt.survey import survey
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.adoption import adoption_text
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.adopting import read_source

TEXTS = ("a b", "it's", '"q"', "$HOME", "{{ 7 * 7 }}", "no", "1e3", "007", "3:2", "a;b#c", "\\n", "é", "*", "`id`")
# A flag's spellings, its variable, and some values. A switch has none.
FLAGS = [
    ("-c --ctx-size --ctx_size", "LLAMA_ARG_CTX_SIZE", ("512", "1024", "2048")),
    ("-np --parallel", "LLAMA_ARG_N_PARALLEL", ("1", "2", "4")),
    ("-ngl --gpu-layers --n-gpu-layers", "LLAMA_ARG_N_GPU_LAYERS", ("0", "99", "all", "-1")),
    ("-ub --ubatch-size", "LLAMA_ARG_UBATCH", ("64", "256")),
    ("-fa --flash-attn", "LLAMA_ARG_FLASH_ATTN", ("on", "off", "auto")),
    ("--temp --temperature", "LLAMA_ARG_TEMPERATURE", ("0", "1.0", "0.70", ".5")),
    ("--top-k", "LLAMA_ARG_TOP_K", ("0", "64")),
    ("--top-p", "LLAMA_ARG_TOP_P", ("0.95", "1")),
    ("-s --seed", None, ("-1", "42")),
    ("-n --predict --n-predict", "LLAMA_ARG_N_PREDICT", ("-1", "128")),
    ("--samplers", None, ("top_k;temperature", "min_p")),
    ("-l --logit-bias", None, ("15+1", "16-0.5")),
    ("-ot --override-tensor", None, (r"blk\.(1|2)\.ffn_.*=CPU", "exps=CPU")),
    ("--chat-template-kwargs", None, ('{"a": false}', '{"b":"c d"}')),
    ("--reasoning-budget-message", None, TEXTS),
    ("-a --alias", None, ("chat", "llama3.2:3b", "org/m", "a,b", "no", "3.10")),
    ("--port", "LLAMA_ARG_PORT", ("8082", "9000")),
    ("--jinja --no-jinja", None, ()),
    ("-kvu --kv-unified -no-kvu --no-kv-unified", None, ()),
    ("-kvo --kv-offload -nkvo --no-kv-offload", None, ()),
    ("--metrics", None, ()),
    ("--ignore-eos", None, ()),
]


def random_script(seed, program, model):
    """A script that starts `program` once, written in the many ways that a shell allows."""
    chance, lines, groups = random.Random(seed), ["#!/bin/bash", "# llama-server -m old.gguf", "set -e"], []

    def written(value):
        name, escaped = f"V{len(lines)}", "".join(f"\\{one}" if one in '$`"\\' else one for one in value)
        lines.append(f"{name}={shlex.quote(value)}")
        return chance.choice([shlex.quote(value), f'"{escaped}"', f'"${name}"', f'"${{UNSET:-${name}}}"'])

    for spellings, variable, values in chance.choices(FLAGS, k=chance.randint(0, 14)):
        value = [written(chance.choice(values))] if values else []
        if variable and chance.random() < 0.2:
            lines.append(f"export {variable}={value[0]}")
        else:
            groups.append(" ".join([chance.choice(spellings.split()), *value]))
    groups.insert(chance.randint(0, len(groups)), f"{chance.choice(['-m', '--model'])} {written(model)}")
    if chance.random() < 0.3:
        lines.append("ARGS=(\n  " + "  # why\n  ".join(groups) + "\n)")
        groups = ['"${ARGS[@]}"']
    start = chance.choice(["", "exec ", "cd / && ", "env "]) + program
    return "\n".join([*lines, start + "".join(chance.choice([" ", " \\\n  "]) + one for one in groups) + ' "$@" 2>&1'])


def settings_with(key=None):
    return HostSettings("/models", key, True, [], jmespath.search)


def adoption_of(given, existing=None, cards=(), key=None, help_text="", listening=()):
    """`given` is what FROM takes, or what was found."""
    found = given if isinstance(given, list) else read_source(given).commands
    seen = {**survey(found, Path("/no/llama-server")), "help": help_text, "listening": listening}
    return adopt(seen, Holdings(existing or {}, existing or {}, [8000]), {"cards": list(cards)}, settings_with(key))


def printed(adoption):
    """The instances as Ansible reads them from the report."""
    return (DataLoader().load(adoption_text("desk", adoption)) or {}).get("llama_server_instances")


def servers_of(adoption, cards=()):
    return read_servers("desk", printed(adoption), {"cards": list(cards)}, settings_with("key")).servers
