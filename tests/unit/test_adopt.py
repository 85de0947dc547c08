"""From scripts, configurations and stores to entries that the inventory's parser takes."""

import contextlib
import hashlib
import json
import os
import random
import socket
import subprocess
from pathlib import Path

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._adopt import running, survey
from ansible_collections.gpufleet.lab.plugins.module_utils._adopt.shell import commands_in
from ansible_collections.gpufleet.lab.plugins.module_utils._adopt.survey import on_host
from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.flags import arguments, parse_help
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.options import override_for
from ansible_collections.gpufleet.lab.plugins.module_utils._llama.presets import presets
from ansible_collections.gpufleet.lab.plugins.plugin_utils._adding.inventory_file import InventoryFile
from ansible_collections.gpufleet.lab.plugins.plugin_utils._reports.adoption import adoption_text
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.adopting import (
    destination_of,
    instances_in,
    new_entries,
    read_source,
)
from tests.adoption import FLAGS, adoption_of, printed, random_script, servers_of
from tests.support import gguf, refused

# Written for this test in the layout of llama-server's --help.
HELP = "".join(
    f"{', '.join(one for one in spellings.split() if '_' not in one)}{' VALUE' * bool(values)}  what it does\n"
    for spellings, _, values in [*FLAGS, ("-m --model", None, [1]), ("--host", None, [1]), ("--device", None, [1])]
)
KNOWN = parse_help(HELP)
CARDS = [
    {"address": "0000:01:00.0", "uuid": "GPU-aa", "name": "RTX 3060", "memory_mib": 12288, "compute_capability": "8.6"},
    {"address": "0000:21:00.0", "uuid": "GPU-bb", "name": "RTX 4090", "memory_mib": 24564, "compute_capability": "8.9"},
]
SLOW, FAST = (card["address"] for card in CARDS)
CHAT = {"general.architecture": "llama", "tokenizer.ggml.model": "gpt2", "tokenizer.chat_template": "chat"}


def put(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = gguf(**CHAT) if content is None else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def report(given, **keys):
    return adoption_text("desk", adoption_of(given, **keys))


def only(given, **keys):
    [instance] = printed(adoption_of(given, **keys)).values()
    return instance


def as_the_server_reads(words, variables):
    """llama-server's rules: variables first, the last of a flag wins, some add up, and a few have defaults."""
    given = [(spellings.split()[0], variables[name]) for spellings, name, _ in FLAGS if name in variables]
    rest = iter(words)
    given += [(word, next(rest) if KNOWN[word.lstrip("-").replace("_", "-")].values else None) for word in rest]
    state = {"ngl": "auto", "port": 8080, "host": "127.0.0.1"}
    for word, value in given:
        flag = KNOWN[word.lstrip("-").replace("_", "-")]
        name = flag.entry.split(",")[0].lstrip("-")
        if value is None:
            state[name] = not flag.opposite or flag.opposite.startswith("--no-")
        elif name in ("l", "ot", "a"):
            state[name] = list(dict.fromkeys([*state.get(name, []), *value.split(",")]))
        else:
            state[name] = value
            with contextlib.suppress(ValueError):
                state[name] = value if name == "reasoning-budget-message" else float(value)
    state.setdefault("kvu", "np" not in state)
    return state


@pytest.mark.parametrize("first", range(0, 60, 30))
def test_an_adopted_command_line_gives_the_server_the_same_settings(tmp_path, first):
    """The real shell says what the script starts."""
    program = put(tmp_path / "llama-server", '#!/bin/sh\nprintf "%s\\0" "$@"; printf "\\1"; exec env -0\n')
    os.chmod(program, 0o755)  # noqa: PTH101
    for seed in range(first, first + 30):
        script = random_script(seed, program, "/srv/my models/m.gguf")
        output = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True, timeout=9).stdout
        words, variables = (part.split("\0")[:-1] for part in output.split("\1"))
        wanted = as_the_server_reads(words, dict(entry.split("=", 1) for entry in variables))
        adoption = adoption_of(script, cards=CARDS, help_text=HELP * (seed % 2))
        [server] = servers_of(adoption, CARDS)
        served = as_the_server_reads(arguments(server, KNOWN), {})
        assert served == {"a": ["m"], **wanted, "device": "CUDA0,CUDA1"}, script
        assert not adoption.notes


def test_any_text_is_read_or_refused():
    pieces = [
        *"\"'\\$`(){}[]<>|&;#=\n\t ",
        "${",
        "$(",
        "<<",
        "A=",
        "$A",
        "A=(",
        ":-",
        "if ",
        "llama-server -m x ",
        "-c ",
    ]
    chance, read = random.Random(0), 0
    for _ in range(400):
        with contextlib.suppress(FleetError):
            read += bool(adoption_of("llama-server -m /m " + "".join(chance.choices(pieces, k=9))).instances)
    assert read > 50


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", " \r\n").encode("utf-8-sig")])
def test_a_start_script_keeps_its_settings(tmp_path, saved):
    script = (
        "export LD_LIBRARY_PATH=/usr/local/cuda-13.3/lib64:${LD_LIBRARY_PATH}\n"
        "./build/bin/llama-server -m ~/models/chat.gguf -ngl 99 -c 8192 \\\n"
        "  -a chat-30b --host 0.0.0.0 --port 8082 --jinja --temp 1.0 --top-p 0.95 --top-k 64 -np 2\n"
    )
    adoption = adoption_of(put(tmp_path / "start.sh", saved(script)), listening=[8082])
    options = {"n-gpu-layers": 99, "jinja": True, "temp": 1.0, "top-p": 0.95, "top-k": 64, "kv-unified": False}
    entry = printed(adoption)["chat-30b"]
    assert entry.pop("model").endswith("/models/chat.gguf")
    assert entry == {"context": 8192, "parallel": 2, "options": options, "host": "0.0.0.0", "port": 8082}
    assert [step.split()[:2] for step in adoption.steps[:2]] == [["Stop", "the"], ["Set", "llama_server_api_key,"]]


def test_a_script_is_never_run_and_what_only_running_would_tell_is_listed(tmp_path):
    mark = tmp_path / "ran"
    text = report(
        f"""touch {mark}; T=$(touch {mark}); C=1024; K=1
        if [ -n "$BIG" ]; then C=9; fi
        [ -f x ] && K=2
        cat <<END
llama-server -m /in/a/document.gguf
END
        echo llama-server -m /said.gguf; pkill llama-server
        llama-server -m /m.gguf -t $T -c $C --top-k $K -s `touch {mark}` --temp 0.5 $MORE
        llama-server -m "$1" --port 8081
        cd $SOMEWHERE; llama-server -m a/b/c.gguf"""
    )
    assert not mark.exists()
    assert "options:\n      temp: 0.5\n    port" in text
    for said in ("$(...), after --threads", "$C, after --ctx-size", "$K, after --top-k", "$MORE", "named by $1"):
        assert said in text
    assert "the folder that holds a/b/c.gguf cannot be told" in text
    assert "document" not in text
    assert "said" not in text


def test_what_a_branch_sets_holds_within_it():
    script = """C=1; large() { C=2; }; D=3
    case $1 in
      a) M=/a.gguf; D=4; llama-server -m $M -c $D ;;
      b) M=/b.gguf; llama-server -m $M -c $D -t $C ;;
    esac
    llama-server -m $M"""
    assert printed(adoption_of(script)) == {
        "a": {"model": "/a.gguf", "context": 4, "port": 8080},
        "b": {"model": "/b.gguf", "context": 3, "port": 8081},
    }


def test_variables_that_double_each_other_end():
    [command] = commands_in("A=xx\n" + 'A="$A$A"\n' * 60 + 'echo "$A"')
    assert len(command.words[1]) < 1 << 18


@pytest.mark.parametrize(
    "text",
    [
        "llama-server -m /m.gguf --api-key SECRET --api-key=SECRET -hft SECRET --connect-code SECRET",
        "llama-server --api-key -SECRET -m /m.gguf",
        "export LLAMA_API_KEY=SECRET HF_TOKEN=SECRET OTHER=SECRET GGML_TOKEN=SECRET\nllama-server -m /m.gguf",
        "[m]\nmodel = /m.gguf\napi-key = SECRET\nHF_TOKEN = SECRET",
        "apiKeys: [SECRET]\nmodels:\n  m: {cmd: llama-server -m /m.gguf --api-key SECRET, env: [HF_TOKEN=SECRET]}",
        "docker run -e LLAMA_API_KEY=SECRET ghcr.io/ggml-org/llama.cpp:server -m /m.gguf",
    ],
)
def test_a_secret_reaches_neither_the_host_nor_the_screen(text):
    assert "SECRET" not in repr(read_source(text)) + report(text)
    assert "Set llama_server_api_key" in report(text)
    assert "Set llama_server_api_key" not in report(text, key="ours")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("-m /m --no-mmap --mlock -fa", {"flash-attn": "on", "load-mode": "mlock"}),
        ("-m /m --draft-max 8", {"spec-draft-n-max": 8}),
        ("-m /m --no-host --host 127.0.0.1 --slot-save-path /x --log-file /y -np -1", {"no-host": True}),
        ("-m /m --control-vector-layer-range 1 9", {"control-vector-layer-range": ["1", "9"]}),
        ("-m /m -ot a=CPU -ncmoe 1 -ot b=CPU", {"override-tensor": ["a=CPU", override_for([0]), "b=CPU"]}),
    ],
)  # fmt: skip
def test_flags_are_written_as_the_present_server_takes_them(text, wanted):
    assert only(f"llama-server {text}")["options"] == wanted


def test_a_flag_that_the_hosts_build_lacks_is_listed():
    adoption = adoption_of("llama-server -m /m.gguf -fmoe --metrics", help_text=HELP)
    assert printed(adoption)["m"]["options"] == {"metrics": True}
    assert "no flag 'fmoe'" in adoption.notes[0][1]


@pytest.mark.parametrize(
    ("text", "cards", "options"),
    [
        ("CUDA_VISIBLE_DEVICES=0 llama-server", [FAST], {}),
        ("CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0 llama-server", [SLOW], {}),
        ("CUDA_VISIBLE_DEVICES=GPU-aa,GPU-b llama-server -dev CUDA1", [FAST], {}),
        ("CUDA_VISIBLE_DEVICES= llama-server", "none", {}),
        ("llama-server -ts 2,1", [FAST, SLOW], {"tensor-split": "2,1"}),
        ("llama-server -dev CUDA1 -ot a=CUDA1 -devd CUDA0", [SLOW], {"override-tensor": "a=CUDA0"}),
        ("llama-server -dev CUDA5", None, {}),
    ],
)
def test_cards_that_were_counted_are_named(text, cards, options):
    entry = only(f"{text} -m /m.gguf -ngl 99", cards=CARDS)
    assert (entry.get("cards"), entry["options"]) == (cards, {**options, "n-gpu-layers": 99})


@pytest.mark.parametrize(
    "text",
    [
        'cd "$(dirname "$0")"\nGGML_X=1 nohup ./llama-server -m models/m.gguf --port 9000 >log 2>&1 &',
        "[Service]\nExecStart=/opt/llama-server -m m.gguf \\\n --port 9000\nWorkingDirectory=HERE/models\n"
        'Environment="GGML_X=1"',
        "docker run --name llama.cpp -e GGML_X=1 -p 127.0.0.1:9000:8080 -v HERE/models:/m "
        "ghcr.io/ggml-org/llama.cpp:server -m /m/m.gguf --host 0.0.0.0",
        "export GGML_X=1\ntmux new -d 'llama-server -m HERE/models/m.gguf --port 9000'",
    ],
)
def test_the_usual_ways_to_start_a_server(tmp_path, text):
    model = put(tmp_path / "models/m.gguf")
    entry = only(put(tmp_path / "start", text.replace("HERE", str(tmp_path))))
    assert {"host": "127.0.0.1", **entry} == {
        "model": model, "environment": {"GGML_X": "1"}, "host": "127.0.0.1", "port": 9000,
    }  # fmt: skip


def test_names_and_ports_of_the_inventory_are_left_to_it():
    existing = {"chat": {"model": "/other.gguf"}, "kept": {"model": "/kept.gguf", "port": 8081}}
    adoption = adoption_of(
        "llama-server -hf a/b:Q8_0 -a chat --port 8000\nllama-server -m /kept.gguf", existing, listening=[18082]
    )
    assert printed(adoption) == {"chat-2": {"model": "a/b:Q8_0", "port": 8083}}
    assert (len(adoption.notes), len(adoption.known)) == (2, 1)


def test_llama_swaps_macros_aliases_and_ttl():
    adoption = adoption_of(
        """
globalTTL: 90
macros:
  context: 4096
  server: >
    /opt/llama-server --port ${PORT} --no-webui
    -c ${context}
hooks: {on_startup: {preload: ["3.10"]}}
models:
  "qwen3:8b": &first
    macros: {context: 512}
    cmd: |
      # it's a comment
      ${server} -m /m/${MODEL_ID}.gguf \\
      --samplers "top_k;temperature" -r a -r b
    aliases: [gpt-4o, {id: other}]
    ttl: 600
    filters: {stripParams: top_k}
  3.10: {cmd: "${server} -hf org/repo:Q8_0", ttl: 0}
  pinned: {cmd: "${server} -m /m/p.gguf", env: [CUDA_VISIBLE_DEVICES=GPU-aa]}
  speech: {cmd: whisper-server -m /m/w.bin}
""",
        cards=CARDS,
    )
    shelf, pinned = printed(adoption).values()
    auto = {"n-gpu-layers": "auto"}
    assert shelf == {
        "max_loaded": 1,
        "port": 8080,
        "options": {"no-webui": True},
        "models": {
            "qwen3-8b": {
                "model": "/m/qwen3:8b.gguf", "alias": "qwen3:8b,gpt-4o,other", "context": 512, "unload_after": "10m",
                "options": {"sampler-seq": "kt", **auto}, "enabled": False,
            },
            "3.10": {"model": "org/repo:Q8_0", "context": 4096, "load_at_start": True, "options": auto},
        },
    }  # fmt: skip
    assert (pinned["cards"], pinned["port"], pinned["models"]["pinned"]["unload_after"]) == ([SLOW], 8081, "90s")
    for said in ("filters", "reverse-prompt", "speech: left out"):
        assert said in adoption_text("desk", adoption)
    assert len(servers_of(adoption, CARDS)) == 2


def test_a_routers_presets_and_folder(tmp_path):
    plain, seeing = put(tmp_path / "m/plain.gguf"), put(tmp_path / "m/eyes/e-Q8_0.gguf")
    projector = put(tmp_path / "m/eyes/mmproj-F16.gguf")
    file = put(
        tmp_path / "presets.ini",
        "version = 1\n[*]\nc = 512 ; for all\njinja = true\ntemp = 1\n"
        "[org/repo:Q8_0]\nLLAMA_ARG_CTX_SIZE = 64\nno-jinja = true\nload-on-startup = true\n[plain]\nalias = p\n",
    )
    assert only(file)["models"] == {
        "repo-Q8_0": {
            "model": "org/repo:Q8_0", "alias": "org/repo:Q8_0", "context": 64, "load_at_start": True,
            "options": {"temp": 1, "no-jinja": True},
        }
    }  # fmt: skip
    shelf = only(f"llama-server --models-preset {file} --models-dir {tmp_path}/m --models-max 2 --temp 0 --port 9000")
    shared = {"context": 512, "options": {"jinja": True, "temp": 0}}
    assert (shelf["port"], shelf["max_loaded"]) == (9000, 2)
    assert shelf["models"]["plain"] == {"model": plain, "alias": "plain,p", **shared}
    assert shelf["models"]["eyes"] == {"model": seeing, "mmproj": projector, **shared}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("echo hello", "starts no llama-server"),
        ("llama-server --api-key 'SECRET", "' that is not closed"),
        ("models:\n  a: {cmd: SECRET", "not valid YAML"),
        ("macros: {a: '${a}${a}'}\nmodels: {m: {cmd: '${a}'}}", "without end"),
        ("[m]\nSECRET", "line 2"),
        (gguf(), "is a model"),
        (b"\xff\xff", "not text"),
        (b"#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, content, said):
    with pytest.raises(FleetError, match=f"gpufleet_adopt_from: .*given.*{said}") as caught:
        read_source(put(tmp_path / "given", content))
    assert "SECRET" not in str(caught.value)


def ollama_model(store, name, **layers):
    listed = []
    for kind, content in layers.items():
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        put(store / f"blobs/sha256-{(digest := hashlib.sha256(data).hexdigest())}", data)
        listed.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"})
    put(store / "manifests" / name, json.dumps({"layers": listed}))


def test_ollamas_store(tmp_path):
    store, library = tmp_path / "data/ollama", "registry.ollama.ai/library"
    put(tmp_path / "etc/systemd/system/ollama.service.d/a.conf", '[Service]\nEnvironment="OLLAMA_MODELS=/data/ollama"')
    parameters = {"num_ctx": 2048, "temperature": 0.5, "stop": ["a", "b"], "penalize_newline": True}
    ollama_model(store, f"{library}/llava/7b", model=gguf(**CHAT), projector=gguf(8), params=parameters, system="Hi")
    for name in (f"{library}/llama3.2/latest", "hf.co/org/repo/Q8_0"):
        ollama_model(store, name, model=gguf(128, **CHAT), params={"stop": ["END"]})
    embedding = {**CHAT, "llama.pooling_type": 1, "llama.context_length": 512}
    ollama_model(store, f"{library}/embed/v1", model=gguf(**embedding))
    ollama_model(store, f"{library}/gpt-oss/20b", model=gguf(**{**CHAT, "general.architecture": "gptoss"}))
    ollama_model(store, f"{library}/gemma3/4b", model=gguf(**CHAT).replace(b"weight", b"v.blk0"))
    ollama_model(store, f"{library}/cut/1b", model=gguf(**CHAT)[:-9])
    ollama_model(store, f"{library}/big/cloud")
    put(store / f"manifests/{library}/broken/1b", "{")
    store.chmod(0o750)

    adoption = adoption_of(on_host(tmp_path / "ours", tmp_path))
    models, text = printed(adoption)["adopted"]["models"], adoption_text("desk", adoption)
    assert all(entry.pop("model").startswith(f"{store}/blobs/sha256-") for entry in models.values())
    assert models["llava-7b"].pop("mmproj").startswith(f"{store}/blobs/sha256-")
    assert models == {
        "llama3.2": {"alias": "llama3.2:latest,llama3.2,hf.co/org/repo:Q8_0", "options": {"reverse-prompt": "END"}},
        "embed-v1": {"alias": "embed:v1", "context": 512, "options": {"embeddings": True}},
        "llava-7b": {"alias": "llava:7b", "context": 2048, "options": {"temp": 0.5}},
    }
    for name in ("gpt-oss:20b", "gemma3:4b", "cut:1b", "big:cloud", "broken:1b"):
        assert f"{name}: left out, since" in text
    for said in ("llava:7b: Ollama's SYSTEM", "penalize_newline", "stop word", f" {store}\n"):
        assert said in text
    flags = parse_help("--reverse-prompt PROMPT\n--temp N\n--embeddings")
    assert "alias = llava:7b" in presets(servers_of(adoption)[0], flags)


def test_folders_and_servers_that_run_by_hand(tmp_path):
    home, cache = tmp_path / "home/ann", tmp_path / "home/ann/.cache/huggingface/hub/models--org--H-GGUF"
    seeing = put(home / ".lmstudio/models/org/eye/eye-Q4_K_M.gguf")
    projector = put(home / ".lmstudio/models/org/eye/mmproj-model-f16.gguf")
    put(cache / "blobs" / ("a" * 64))
    (link := cache / "snapshots/c0ffee/h-Q8_0.gguf").parent.mkdir(parents=True)
    link.symlink_to(f"../../blobs/{'a' * 64}")
    for name in ("no.gguf", "served.gguf", "mmproj-F16.gguf", "s-00001-of-00002.gguf", "s-00002-of-00002.gguf"):
        put(home / "models" / name)
    put(home / "models/half-00001-of-00002.gguf")
    put(home / "models/picture.gguf", gguf())
    for pid, parent, words in ((7, 1, "-m served.gguf --api-key SECRET --port 9000"), (8, 7, "-m /child.gguf")):
        files = {"comm": "llama-server", "cmdline": f"llama-server {words} ".replace(" ", "\0")}
        for name, content in {**files, "status": f"PPid:\t{parent}", "environ": "GGML_X=1\0OTHER=SECRET\0"}.items():
            put(tmp_path / f"proc/{pid}/{name}", content)
        (tmp_path / f"proc/{pid}/cwd").symlink_to(home / "models")

    found = on_host(tmp_path / "ours", tmp_path)
    assert "SECRET" not in repr(found)
    adoption = adoption_of(found, listening=[9000])
    assert printed(adoption) == {
        "served": {"model": f"{home}/models/served.gguf", "environment": {"GGML_X": "1"}, "port": 9000},
        "adopted": {
            "unload_after": "5m",
            "port": 8080,
            "models": {
                "eye-Q4_K_M": {"model": seeing, "mmproj": projector},
                "h-Q8_0": {"model": str(link), "alias": "h-Q8_0,org/H-GGUF:Q8_0"},
                "no": {"model": f"{home}/models/no.gguf"},
                "s": {"model": f"{home}/models/s-00001-of-00002.gguf"},
            },
        },
    }
    assert "Stop process 7" in adoption.steps[0]
    assert [note.split(", ")[-1] for _, note in adoption.notes] == [
        "since one of its parts is missing.",
        "so it is no language model.",
    ]
    assert not adoption_of(on_host(tmp_path / "ours", tmp_path), printed(adoption)).instances


def test_a_file_keeps_what_it_held(tmp_path):
    held = "# mine\r\nllama_server_instances:\r\n  shelf:  # here\r\n    models:\r\n      a: /a.gguf\r\nother: 010\r\n"
    put(file := tmp_path / "host_vars/desk.yml", held)
    file.chmod(0o600)
    model, destination = put(tmp_path / "srv/models/b.gguf"), InventoryFile(destination_of(file.parent, "desk"), "desk")
    adoption = adoption_of(on_host(tmp_path / "ours", tmp_path), instances_in(file))
    destination.write(destination.with_entries(new_entries(adoption)))
    assert file.read_bytes().decode() == held.replace("other", f"      b:\r\n        model: {model}\r\nother")
    assert file.stat().st_mode & 0o777 == 0o600
    for content in ("$ANSIBLE_VAULT;1.1;AES256\n3132\n", "llama_server_instances: '{{ ours }}'\n", b"\xff"):
        put(file, content)
        with refused("gpufleet_adopt_file", "left as it is"):
            instances_in(file)


def test_a_switch_outlasts_an_unknown_word_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "read_help", lambda *_: "--jinja  a switch\n--top-k N  a number\n")
    commands = read_source("llama-server -m /m.gguf --jinja $MORE --top-k $K").commands
    [found] = survey.survey(commands, Path(put(tmp_path / "llama-server")))["found"]
    assert (found.flags["jinja"], "top-k" in found.flags) == (True, False)
    assert found.notes[-1] == "--top-k is left out with it."


def test_a_running_server_keeps_a_port_that_no_flag_names(monkeypatch):
    monkeypatch.setattr(running, "server_processes", lambda root: [Path(f"/proc/{os.getpid()}")])
    monkeypatch.setattr(running, "started_with", lambda process: (["-m", "/m.gguf"], {}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ports = running._ports_of(Path("/proc/self"))
        [found] = running.running_servers(Path("/"))
        assert (listener.getsockname()[1] in ports, int(found.flags["port"])) == (True, ports[0])


def test_host_vars_is_a_folder_of_an_inventory(tmp_path):
    assert destination_of(f"{tmp_path}/host_vars", "desk") == tmp_path / "host_vars/desk.yml"
    with refused("no inventory in"):
        destination_of(f"{tmp_path}/default/host_vars/", "desk")
