"""Random changes to one host under steady load, through the playbooks, with real servers and random weights."""

import collections
import contextlib
import copy
import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.benchmarks.random_model import write_model
from tests.rig.cache import run
from tests.support import ansible

NAMES = ("chat", "coder", "tiny", "writer", "poet")
CLIENT = openai.OpenAI(base_url="http://10.89.7.10:8801/v1", api_key="k3y-of-a-client", max_retries=0, timeout=600)
GATEWAY = {"enabled": True, "host": "0.0.0.0", "port": 8801, "api_keys": [CLIENT.api_key], "hosts": "rack"}
FILES = ("/srv/changes/a.gguf", "/srv/changes/b.gguf")
KINDS = ("rename", "roll_back", "swap_ports", "change_key", "add", "remove", "change_file", "change_context", "pause")


class Lab:
    """Two instances and a shelf at first. Each change gives the playbook and the words that apply it."""

    def __init__(self, hosts, folder, real_server):
        self.inventory, self.file, self.shared = hosts["cpu"].inventory, folder / "changes.json", real_server
        self.chance, self.numbers = random.Random(27), itertools.count(8100)
        self.models = {name: self.model(name != "tiny") for name in NAMES[:3]}
        self.key, self.paused, self.previous = "k3y-of-the-host", set(), None

    def model(self, has_port):
        return {"model": FILES[0], "context": 512, **({"port": next(self.numbers)} if has_port else {})}

    def served(self):
        return self.models.keys() - self.paused

    def play(self, playbook="site", *words):
        common = {"host": "0.0.0.0", "cards": "none", "options": {"threads": 1}}
        instances = {name: {**common, **one} for name, one in self.models.items() if "port" in one}
        if shelved := {name: one for name, one in self.models.items() if "port" not in one}:
            instances["shelf"] = {**common, "models": shelved}
        variables = {
            "cpu": {f"llama_gateway_{name}": value for name, value in GATEWAY.items()},
            "rack": {**self.shared, "llama_server_instances": instances, "llama_server_api_key": self.key},
        }
        self.file.write_text(json.dumps({"all": {"hosts": variables}}))
        tags = ("--tags", "llama_server,llama_gateway") if playbook == "site" else ()
        given = ("-i", self.inventory, "-i", self.file, "--limit", "cpu,rack", *tags, *words)
        result = ansible("ansible-playbook", *given, f"playbooks/{playbook}.yml")
        assert result.code == 0, result.output

    def make(self, kind):
        """Make a change of this kind, or say that none is possible now."""
        before = copy.deepcopy(self.models)
        own_ports = [name for name in sorted(self.models) if "port" in self.models[name]]
        name, free = self.chance.choice(sorted(self.models)), [name for name in NAMES if name not in self.models]
        if kind == "roll_back" and self.previous:
            self.play("rollback")
            self.models, self.previous = self.previous, None
        elif kind == "pause" and self.paused:
            self.play("resume")
            self.paused.clear()
        elif kind == "pause" and own_ports:
            self.paused.add(self.chance.choice(own_ports))
            self.play("pause", "-e", f"gpufleet_pause={min(self.paused)}")
        elif self.edit(kind, name, free, own_ports):
            self.play()
            self.previous = before if self.models != before else self.previous
        else:
            return False
        self.paused &= self.models.keys()
        return True

    def edit(self, kind, name, free, own_ports):
        models = self.models
        if kind == "add" and free:
            models[free[0]] = self.model(self.chance.random() < 0.5)
        elif kind == "remove" and len(models) > 2:
            del models[name]
        elif kind == "rename" and free and own_ports:
            models[free[0]] = models.pop(self.chance.choice(own_ports))
        elif kind == "swap_ports" and len(own_ports) > 1:
            one, other = (models[name] for name in self.chance.sample(own_ports, 2))
            one["port"], other["port"] = other["port"], one["port"]
        elif kind == "change_file":
            models[name]["model"] = FILES[models[name]["model"] == FILES[0]]
        elif kind == "change_context":
            models[name]["context"] += 256
        elif kind == "change_key":
            self.key = f"k3y-number-{next(self.numbers)}"
        else:
            return False
        return True


@pytest.fixture
def lab(hosts, real_server, tmp_path):
    (folder := tmp_path / "changes").mkdir()
    for name, layers in (("a", 1), ("b", 2)):
        write_model(folder / f"{name}.gguf", layers, 512)
    run("podman", "cp", folder, "gpufleet-rack:/srv")
    (made := Lab(hosts, tmp_path, real_server)).play()
    yield made
    assert hosts["rack"].serve({}).code == 0
    assert hosts["cpu"].role("llama_gateway", llama_gateway_state="absent").code == 0


@contextlib.contextmanager
def steady_load():
    """A client for each name. Gives each request's name, start and end, and the model that answered or the error."""
    requests, over = [], threading.Event()

    def client(name):
        while not over.wait(0.2):
            start = time.monotonic()
            try:
                # Single bytes would make no text.
                bias = {"logit_bias": [[token, False] for token in range(259)]}
                outcome = CLIENT.completions.create(model=name, prompt="Once", max_tokens=8, extra_body=bias).model
            except openai.APIError as error:
                outcome = error
            requests.append((name, start, time.monotonic(), outcome))

    with ThreadPoolExecutor(len(NAMES)) as pool:
        clients = [pool.submit(client, name) for name in NAMES]
        try:
            yield requests
        finally:
            over.set()
    assert [one.result() for one in clients] == [None] * len(NAMES)


@pytest.mark.parametrize("count", [4, pytest.param(30, marks=pytest.mark.slow)])
def test_the_named_model_answers_and_no_change_costs_a_request(lab, count):
    changes = []
    # Every kind comes once before any comes again.
    kinds = itertools.chain(KINDS, *(lab.chance.sample(KINDS, len(KINDS)) for _ in range(count)))
    with steady_load() as requests:
        while len(changes) < count:
            # With no gap between two changes, in which a name that is gone would count as promised.
            before, start = lab.served(), changes[-1][2] if changes else time.monotonic()
            if lab.make(kind := next(kinds)):
                time.sleep(1)
                changes.append((kind, start, time.monotonic(), before & lab.served()))
                assert {model.id for model in CLIENT.models.list()} == lab.models.keys(), kind

    def is_promised(name, start, end):
        return all(name in stable for _, began, ended, stable in changes if began <= end and start <= ended)

    assert [one for one in requests if isinstance(one[3], str) and one[3] != one[0]] == []
    promised = [one for one in requests if one[1] < changes[-1][2] and is_promised(*one[:3]) and one[2] > changes[0][1]]
    failed = [
        (one, [kind for kind, began, *_ in changes if began <= one[2]][-1]) for one in promised if one[3] != one[0]
    ]
    print(
        collections.Counter(kind for kind, *_ in changes), f"{len(promised)} of {len(requests)} requests were promised"
    )
    assert (failed, len(promised) > 10 * count) == ([], True)
