"""`adopt`, with a store that a real Ollama has made, and with the real llama-server as the judge of settings."""

import base64
import json
import re
import shlex

import pytest
import yaml

from ansible_collections.gpufleet.lab.plugins.module_utils._llama.command_line import keyed, one_name
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import arguments, parse_help
from tests.adoption import adoption_of, random_script, servers_of
from tests.rig.cache import cached, from_conda_forge, run
from tests.rig.host import CURRENT

KEY = "sk-adopted"
HOME, STORE = "/usr/share/ollama", "/usr/share/ollama/.ollama/models"
SCRIPT = r"""export LD_LIBRARY_PATH=/usr/local/cuda-13.3/lib64:${LD_LIBRARY_PATH}
./build/bin/llama-server -m ~/models/chat.gguf -ngl 99 -c 8192 \
  -a chat-30b --host 0.0.0.0 --port 8082 --jinja --temp 1.0 --top-p 0.95 --top-k 64 -np 2
"""
MODELFILES = {
    "smol:135m": "PARAMETER temperature 0.25\nPARAMETER num_ctx 1024\nPARAMETER top_k 20\nSYSTEM Be brief.",
    "me/plain": "PARAMETER num_ctx 512",
}


def ask(host, path, port, **body):
    data = f"-d '{json.dumps(body)}'" if body else ""
    return json.loads(host.sh(f"curl -sm 60 -H 'Authorization: Bearer {KEY}' {data} '127.0.0.1:{port}{path}'"))


def settings(host, port, model=""):
    given = ask(host, f"/props?model={model}", port)
    return {key: given[key] for key in ("default_generation_settings", "total_slots", "model_alias", "model_path")}


def take_steps(host, output):
    for command in re.findall(r"(?m)read the files: (.*)$", output):
        host.sh(command.replace("sudo ", ""))


@pytest.fixture
def model(cpu):
    """Afterwards the host serves what it did before."""
    yield cpu.sh("ls /var/lib/gpufleet/models/*/*/*/*.gguf").splitlines()[0]
    assert cpu.role("llama_server").code == 0
    cpu.sh(f"rm -rf {HOME} /srv/ollama /root/models /root/build /root/start.sh; chmod 700 /root")


def make_store(host, model):
    program = cached("ollama", lambda folder: from_conda_forge(folder, "ollama 0.24.0.* cpu*")) / "prefix"
    run("podman", "cp", program, "gpufleet-cpu:/srv/ollama")
    host.sh(f"install -d -m 750 {HOME}")
    ollama = f"env HOME={HOME} /srv/ollama/bin/ollama"
    host.sh(f"systemd-run --unit=ollama --collect {ollama} serve")
    try:
        host.sh("curl -fs --retry 30 --retry-delay 1 --retry-all-errors 127.0.0.1:11434")
        for name, lines in MODELFILES.items():
            host.sh(f"echo %s > /tmp/Modelfile; {ollama} create {name} -f /tmp/Modelfile", f"FROM {model}\n{lines}")
    finally:
        host.sh("systemctl stop ollama")


def test_ollamas_models_and_a_script_serve_as_they_did(cpu, model, converged, tmp_path):
    make_store(cpu, model)
    cpu.sh(f"mkdir /root/models /root/build; cp {model} /root/models/chat.gguf; ln -s {CURRENT}/bin /root/build")
    cpu.sh("echo %s > /root/start.sh", SCRIPT)
    listing = f"find {STORE} /var/lib/gpufleet/models -type f -size +0 ! -name '.*' -printf '%p %s %T@ %n\\n' | sort"
    before = cpu.infra.run(listing).stdout

    cpu.sh("systemd-run --unit=by-hand --collect --uid=root --working-directory=/root sh start.sh")
    try:
        cpu.await_server(8082)
        by_hand = settings(cpu, 8082)
        found = cpu.summary("adopt", gpufleet_adopt_file=str(file := tmp_path / "cpu.yml"), llama_server_api_key=KEY)
    finally:
        cpu.sh("systemctl stop by-hand")
    assert "smol:135m: Ollama's SYSTEM" in found
    assert re.search("Stop process [0-9]+ that listens on port 8082", found)
    instances = yaml.safe_load(file.read_text())["llama_server_instances"]
    assert list(instances) == ["chat-30b", "adopted"]

    (script := tmp_path / "start.sh").write_text(SCRIPT)
    read = cpu.summary("adopt", gpufleet_adopt_from=str(script), gpufleet_adopt_file=str(other := tmp_path / "b.yml"))
    assert "Set llama_server_api_key" in read
    assert yaml.safe_load(other.read_text())["llama_server_instances"] == {"chat-30b": instances["chat-30b"]}

    take_steps(cpu, found)
    assert cpu.serve({**converged, **{name: {**one, "api_key": KEY} for name, one in instances.items()}}).changed
    assert settings(cpu, 8082) == by_hand
    assert "0.0.0.0:8082" in cpu.sh("ss -ltn")
    port, question = instances["adopted"]["port"], [{"role": "user", "content": "What is the capital of France?"}]
    for name in ("me/plain", "me/plain:latest", "smol:135m"):
        answer = ask(cpu, "/v1/chat/completions", port, model=name, messages=question, temperature=0, max_tokens=12)
        assert "Paris" in answer["choices"][0]["message"]["content"]
    served = settings(cpu, port, "smol:135m")
    defaults = served["default_generation_settings"]
    assert (defaults["n_ctx"], defaults["params"]["temperature"], defaults["params"]["top_k"]) == (1024, 0.25, 20)
    assert served["model_path"].startswith(f"{STORE}/blobs/")
    assert cpu.infra.run(listing).stdout == before


def test_every_spelling_and_variable_of_a_flag_is_known_to_be_that_flag(cpu):
    text = cpu.sh(f"{CURRENT}/bin/llama-server --help")
    flags, names = parse_help(text), {}
    for spelling, flag in flags.items():
        names.setdefault((flag.entry, flag.opposite), set()).add(one_name(spelling))
    # --help and --cache-list end the program.
    assert [one for one in names.values() if len(one) > 1 and not one & {"help", "cache-list"}] == []
    for spelling, variable in re.findall(r"(?m)^-+([\w.-]+).*(?:\n .*)*?\(env: (\w+)\)", text):
        assert flags[keyed(variable, "1")[0]].entry == flags[spelling].entry


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_real_server_has_the_same_settings_after_adoption(cpu, seed):
    program, path = f"{CURRENT}/bin/llama-server", cpu.sh("ls /var/lib/gpufleet/models/*/*/*/*.gguf").splitlines()[0]
    script, text = random_script(seed, program, path), cpu.sh(f"{program} --help")
    [server] = servers_of(adoption_of(script, help_text=text))
    seen = []
    for command in (script, shlex.join([program, *arguments(server, parse_help(text))]) + ' "$@"'):
        cpu.sh("echo %s | base64 -d > /tmp/start.sh", base64.b64encode(command.encode()).decode())
        cpu.sh("systemd-run --unit=by-hand --collect bash /tmp/start.sh --port 8099")
        try:
            cpu.await_server(8099)
            seen.append({**settings(cpu, 8099), "model_alias": None})
        finally:
            cpu.sh("systemctl stop by-hand")
    assert seen[0] == seen[1]
