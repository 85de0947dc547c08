"""Start one llama-server instance from its JSON configuration.

    launcher.py wait CONFIG    as root, before the server: wait for its cards, model files and address
    launcher.py serve CONFIG   as the service's user: become llama-server, beside a child that answers the status port;
                               while the instance is paused, wait instead
    launcher.py ask CONFIG     print what the workers of an instance with remote cards answer

An instance with remote cards, and each of its workers, keeps this process as the parent of llama.cpp's.

Users' text reaches the server through the configuration and exec, so no shell or unit file ever parses it.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

FORMAT = 1
WAIT_SECONDS = 120
GOVERNOR_STATE = Path("/run/gpufleet-cooling/state.json")
# A governor that has died is believed for this long.
LAST_WORD_SECONDS = 300
# HAProxy keeps a remark only after a word on health.
PAUSED = b"up drain #paused\n"


def output_of(*argv: str) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def missing_devices(cards: list[str]) -> list[str]:
    # CUDA loads nvidia-uvm through a setuid helper, which the server's sandbox forbids. So it is done here.
    output_of("modprobe", "nvidia-uvm")
    output_of("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")
    listed = output_of("nvidia-smi", "-L")  # as root, this also makes /dev/nvidiaN
    ready = Path("/dev/nvidia-uvm").exists() or Path("/dev/dxg").exists()
    return [card for card in cards if card not in listed] + ([] if ready else ["/dev/nvidia-uvm"])


def missing_parts(config: dict[str, Any]) -> list[str]:
    missing = [file for file in config["files"] if not Path(file).exists()]
    try:
        with socket.socket(socket.AF_INET6 if ":" in config["host"] else socket.AF_INET) as probe:
            probe.bind((config["host"], 0))
    except OSError:
        missing.append(config["host"])
    return missing + (missing_devices(config["cards"]) if config["cards"] else [])


def wait(config: dict[str, Any]) -> None:
    """llama-server tries each once, and at boot the driver, a NAS or a VPN's address can all be late."""
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/lib/wsl/lib"
    deadline = time.monotonic() + WAIT_SECONDS
    while missing := missing_parts(config):
        if time.monotonic() > deadline:
            sys.exit(f"Still missing after {WAIT_SECONDS} s: {', '.join(missing)}")
        time.sleep(2)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text()))
    except (OSError, ValueError, TypeError):
        return {}


def rpc() -> ModuleType:
    """It is installed only on hosts that borrow or lend a card."""
    sys.path.append(str(Path(__file__).parent))
    sys.dont_write_bytecode = True
    return importlib.import_module("gpufleet_rpc.services")


def reason_to_drain(runtime: Path, governor: dict[str, Any]) -> str | None:
    now = time.monotonic()
    if now < read_json(runtime.parent / ".drain" / runtime.name).get("until", 0):
        return "leaving"
    # The governor replaces a damaged state within a second. If it is gone, its fail-safe has stopped this server.
    with contextlib.suppress(LookupError, TypeError):
        fresh = now - governor["monotonic"] < LAST_WORD_SECONDS
        if fresh and governor["instances"][runtime.name] in ("draining", "stopped"):
            return "hot"
    return None


def status(runtime: Path, governor: dict[str, Any]) -> bytes:
    """In the words of HAProxy's agent check."""
    head = read_json(runtime / "rpc.json")
    if (head.get("state"), head.get("cause")) == ("waiting", "paused"):
        return PAUSED
    return b"drain\n" if head.get("cause") or reason_to_drain(runtime, governor) else b"ready\n"


def listen(config: dict[str, Any]) -> socket.socket:
    family = socket.AF_INET6 if ":" in config["host"] else socket.AF_INET
    address = (config["host"], config["status_port"])
    return socket.create_server(address, family=family, dualstack_ipv6=config["host"] == "::")


def note_process(file: Path, **more: object) -> None:
    """exec keeps the number and the start time."""
    started = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    new = file.with_suffix(".new")
    new.write_text(json.dumps({"format": FORMAT, "pid": os.getpid(), "started": started, **more}))
    new.replace(file)


def is_paused(file: Path, config: dict[str, Any]) -> bool:
    record = read_json(file.parent / ".state/pauses.json")
    asked = [("instances", file.stem), *(("cards", uuid) for uuid in config["cards"])]
    ends = [record[kind].get(key, 0) for kind, key in asked if isinstance(record.get(kind), dict)]
    return any(end is None or (isinstance(end, (int, float)) and end > time.time()) for end in ends)


def sit_out_pause(file: Path, config: dict[str, Any], runtime: Path) -> None:
    print("Paused.", flush=True)
    note_process(runtime / "waiting.json")
    with listen(config) as listener:
        listener.settimeout(1)
        while is_paused(file, config):
            with contextlib.suppress(OSError), listener.accept()[0] as gateway:
                gateway.send(PAUSED)
    (runtime / "waiting.json").unlink()
    # The checks that systemd makes before a start, of the cards and of their heat, are as old as the pause.
    if "INVOCATION_ID" in os.environ:
        print("The pause is over. Ending, so that systemd starts the server.", flush=True)
        sys.exit(os.EX_TEMPFAIL)


def answer_status(config: dict[str, Any], runtime: Path) -> None:
    """Fork a child that does so for as long as this process, soon llama-server, lives."""
    listener = listen(config)
    ended, alive = os.pipe()
    if os.fork():
        os.set_inheritable(alive, True)
        return
    os.close(alive)
    listener.setblocking(False)
    while ended not in select.select([listener.fileno(), ended], [], [])[0]:
        with contextlib.suppress(OSError), listener.accept()[0] as gateway:
            gateway.send(status(runtime, read_json(GOVERNOR_STATE)))
            # Tells a drain that it has to wait for a gateway.
            (runtime / "polled").touch()
    os._exit(0)


def lend(file: Path, config: dict[str, Any]) -> None:
    runtime = Path(os.environ["RUNTIME_DIRECTORY"])
    note_process(runtime / "process.json", stamp=config["stamp"], port=config["worker"]["port"])

    def obstacle() -> str | None:
        return "paused" if is_paused(file, config) else reason_to_drain(runtime, read_json(GOVERNOR_STATE))

    rpc().run_worker(file, obstacle, runtime)


def serve(file: Path, config: dict[str, Any]) -> NoReturn:
    runtime = Path(os.environ["RUNTIME_DIRECTORY"])
    # Without systemd, the folder outlasts the last process.
    (runtime / "rpc.json").unlink(missing_ok=True)
    if is_paused(file, config):
        sit_out_pause(file, config, runtime)
    argv, environment, router = list(config["argv"]), dict(config["environment"]), config.get("router")
    if key_file := config["api_key_file"]:
        # Given a file without keys, llama-server would answer everyone.
        if not any(line.strip() and not line.startswith("#") for line in Path(key_file).read_text().splitlines()):
            sys.exit(f"{key_file} holds no key. Refusing to serve without authentication.")
        if router:
            # The models' own ports take a key only from the environment.
            environment["LLAMA_ARG_API_KEY_FILE"] = key_file
        else:
            argv += ["--api-key-file", key_file]
    if router:
        (runtime / "models.ini").write_text(router["presets"], "utf-8")
        argv += ["--models-preset", str(runtime / "models.ini")]
        if router["unload_after"]:
            subprocess.Popen([sys.executable, "-I", Path(__file__).with_name("unloader.py"), file])

    answer_status(config, runtime)
    # Tells the role which configuration this process really runs.
    note_process(runtime / "process.json", **{key: config[key] for key in ("stamp", "port", "status_port")})
    cache = os.environ["CACHE_DIRECTORY"]
    environment = {"HOME": cache, "LLAMA_CACHE": cache, **environment}
    if config.get("remote"):
        rpc().run_head(config, argv, environment, runtime)
    os.execve(argv[0], argv, environment)


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in ("wait", "serve", "ask"):
        sys.exit(__doc__)
    config = json.loads((file := Path(sys.argv[2])).read_text())
    if config["format"] > FORMAT:
        sys.exit(f"{sys.argv[2]} was written by a newer release of gpufleet.lab. Run its llama_server role.")
    if sys.argv[1] == "ask":
        rpc().ask_workers(config)
    elif sys.argv[1] == "serve":
        (lend if "worker" in config else serve)(file, config)
    # A worker goes on after a pause without a new start.
    elif "worker" in config or not is_paused(file, config):
        wait(config)


if __name__ == "__main__":
    main()
