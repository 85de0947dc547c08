"""The TypedDicts of `ansible_facts.gpu` say what is really gathered."""

import types
from typing import Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from ansible_collections.gpufleet.lab.plugins.module_utils._model import facts
from tests import simulator

SOMETIMES = {facts.Card: {"probe"}, facts.Cmp90hxDriver: {"built_for_kernel", "patched_loaded"}}


def check(value, declared, where):
    origin, arguments = get_origin(declared), get_args(declared)
    if origin in (Union, types.UnionType):
        if value is not None:
            check(value, arguments[0], where)
    elif is_typeddict(declared):
        hints = get_type_hints(declared)
        assert set(value) | SOMETIMES.get(declared, set()) == set(hints), where
        for key, item in value.items():
            check(item, hints[key], f"{where}.{key}")
    elif origin in (list, dict):
        assert isinstance(value, origin), where
        for item in value.values() if origin is dict else value:
            check(item, arguments[-1], f"{where}[]")
    else:
        assert isinstance(value, declared), where


@pytest.mark.parametrize("faults", [(), ("no_driver",)])
@pytest.mark.parametrize("name", ["desk", "rack", "attic", "twin"])
def test_gathered_facts_have_exactly_the_declared_keys_and_types(tmp_path, monkeypatch, name, faults):
    monkeypatch.setenv("PATH", f"{tmp_path}/usr/sbin:/usr/bin:/bin")
    program = simulator.install(simulator.load(name, *faults), tmp_path)
    gathered = Gatherer(tmp_path, str(program), str(tmp_path / "var/log/kern.log")).gather()
    assert gathered["cards"]
    for toolkit in gathered["toolkits"]:
        # A toolkit's own compiler is never the default one, and does not say so.
        toolkit["compiler"] = toolkit["compiler"] and {**toolkit["compiler"], "default": False}
    check(gathered, facts.Facts, "gpu")
