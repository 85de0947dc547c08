"""Where the collection keeps things on a host. Roles get these by the `_path` lookup."""

from __future__ import annotations

from pathlib import Path

CONFIG = Path("/etc/gpufleet")
PROGRAMS = Path("/opt/gpufleet")
STATE = Path("/var/lib/gpufleet")
MODELS = STATE / "models"  # unless the inventory names another folder
CACHE = Path("/var/cache/gpufleet")
UNITS = Path("/etc/systemd/system")

PACKAGE_JOBS = Path("/run/gpufleet-driver")
APT_COMPLAINTS = PACKAGE_JOBS / "apt-update.txt"
DPKG_COMPLAINTS = PACKAGE_JOBS / "dpkg-configure.txt"
CONDA_INSTALLER = CACHE / "rattler"
BOOT_BACKUPS = Path("/var/backups/gpufleet-boot")
DRIVER_RECORD = STATE / "driver.json"
REBOOT_RECORD = STATE / "reboot.json"
NOUVEAU_BLOCK = Path("/etc/modprobe.d/gpufleet-nouveau.conf")

APT_NVIDIA_SOURCE = Path("/etc/apt/sources.list.d/gpufleet-cuda.sources")
APT_DRIVER_COMPONENTS = Path("/etc/apt/sources.list.d/gpufleet-driver.list")
APT_DRIVER_PIN = Path("/etc/apt/preferences.d/gpufleet-driver")
APT_DRIVER_CEILING = Path("/etc/apt/preferences.d/gpufleet-ceiling")
APT_DRIVER_HOLD = Path("/etc/apt/apt.conf.d/52gpufleet-driver-hold")
DNF_CUDA_SOURCE = Path("/etc/yum.repos.d/gpufleet-cuda.repo")
DNF_DRIVER_SOURCE = Path("/etc/yum.repos.d/gpufleet-driver.repo")

CUDA_PREFIXES = PROGRAMS / "cuda"
CUDA_PACKAGES = STATE / "cuda-packages"

GPU_UNLOCK_WORK = CACHE / "gpu-unlock"
GPU_UNLOCK_RECORD = STATE / "gpu-unlock.json"
GPU_UNLOCK_PROVEN = GPU_UNLOCK_WORK / "proven.json"
GPU_UNLOCK_DRACUT = Path("/etc/dracut.conf.d/gpufleet-unlock.conf")
# The last file wins, and a driver's own nvidia-runtimepm.conf sets the same option.
GPU_UNLOCK_POWER = Path("/etc/modprobe.d/zz-gpufleet-unlock.conf")
CMP90HX_CHECKOUTS = PROGRAMS / "cmp90hx"
CMP90HX_WORK = CACHE / "cmp90hx-work"
CMP90HX_RECORD = STATE / "cmp90hx.json"
CMP90HX_LOG = Path("/var/log/gpufleet-cmp90hx.log")
CMP90HX_GEN2_LOG = Path("/var/log/gpufleet-cmp90hx-gen2.log")

BUILDS = PROGRAMS / "llama.cpp"
BUILD_WORK = CACHE / "llama.cpp"
CONVERTER = PROGRAMS / "converter"
TUNING = STATE / "tuning"

LLAMA_SYSTEM_CONFIG = Path("/etc/llama.cpp/config.ini")  # llama.cpp's own
SERVER_CONFIG = CONFIG / "llama-server"
# A zip file. Another name would change the units, and so restart every server.
SERVER_LAUNCHER = PROGRAMS / "llama-server/launcher.py"
SERVER_PAUSES = SERVER_CONFIG / ".state/pauses.json"
TUNNEL_KEYS = SERVER_CONFIG / ".state/tunnel"
SERVER_UNIT = UNITS / "gpufleet-llama@.service"
SERVER_DROP_INS = UNITS / "gpufleet-llama@.service.d"
SERVER_DEVICES_UNIT = UNITS / "gpufleet-llama-devices@.service"
SERVER_RUN = Path("/run/gpufleet-llama")
RPC_STATE_NAME = "rpc.json"
SERVER_CACHE = Path("/var/cache/gpufleet-llama")
SERVER_LOGS = Path("/var/log/gpufleet-llama")

COOLING_CONFIG = CONFIG / "cooling.json"
COOLING_PROGRAM = Path("/usr/local/bin/gpufleet-cooling")
COOLING_LIBRARIES = PROGRAMS / "cooling"
COOLING_UNIT = UNITS / "gpufleet-cooling.service"
COOLING_ENABLED = UNITS / "multi-user.target.wants" / COOLING_UNIT.name
COOLING_GATE = SERVER_DROP_INS / "cooling.conf"
COOLING_RUN = Path("/run/gpufleet-cooling")
COOLING_STATE = COOLING_RUN / "state.json"
COOLING_STARTED = COOLING_RUN / "started"
COOLING_CHANGES = COOLING_RUN / "changes.json"
COOLING_TRIAL = COOLING_RUN / "trial.json"
COOLING_STOPPED_SERVERS = COOLING_RUN / "held"

GATEWAY_CONFIG = CONFIG / "gateway"
GATEWAY_UNIT = UNITS / "gpufleet-gateway.service"
GATEWAY_RUN = Path("/run/gpufleet-gateway")
GATEWAY_LOCK = Path("/run/gpufleet-gateway.lock")
GATEWAY_LOG = Path("/var/log/gpufleet-gateway.log")


def under(root: Path, path: Path) -> Path:
    """The same path in a system that is mounted at `root`."""
    return root / path.relative_to("/")
