"""A head and a worker, run by the role's own launcher from a folder of the caller's, without systemd."""

import base64
import contextlib
import getpass
import os
import signal
import subprocess
import sys
from dataclasses import replace

from ansible_collections.gpufleet.lab.plugins.module_utils._core import records
from ansible_collections.gpufleet.lab.plugins.module_utils._deployed.configure import configure, read_flags
from ansible_collections.gpufleet.lab.plugins.module_utils._instances.inventory import HostSettings, read_servers
from ansible_collections.gpufleet.lab.plugins.module_utils._remote.certificates import Keys
from ansible_collections.gpufleet.lab.plugins.module_utils._remote.lending import Terms, WorkerOrder
from ansible_collections.gpufleet.lab.plugins.plugin_utils._subjects.programs import server_files

WORKER = "_worker"


def install_launcher(folder):
    (file := folder / "launcher.py").write_bytes(base64.b64decode(server_files({})[0]["base64"]))
    return file


@contextlib.contextmanager
def process_group(words, environment, log=subprocess.DEVNULL):
    with subprocess.Popen(words, env=environment, start_new_session=True, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Unit:
    def __init__(self, folder, binary, address, port, card=None, environment=None):
        self.folder, self.binary, self.cards = folder, binary, [card] if card else []
        self.environment, self.keys = (
            environment or {},
            {end: Keys(folder / f"{end}-keys") for end in ("head", "worker")},
        )
        self.launcher = install_launcher(folder)
        for end, keys in self.keys.items():
            keys.renew(end, getpass.getuser())
        place, authority = (address, address), self.keys["head"].authority()
        order = WorkerOrder(
            WORKER, "here", "giant", "its card", self.cards, None, *place, authority, binary, self.environment, []
        )
        worker, offer = Terms("there", None, port, [], None).worker(order, port, False)
        self.worker = replace(worker, identity=str(self.keys["worker"].identity("worker")))
        self.offer = replace(offer, authority=self.keys["worker"].authority())

    def stored(self, instance, remote=True):
        gpu = {"cards": [{"uuid": uuid} for uuid in self.cards]}
        given = {**instance, "environment": self.environment, "remote_cards": {"there": "all"} if remote else None}
        settings = HostSettings("/", None, True, [], None, hosts=["there"])
        (server,) = read_servers("here", {"giant": given}, gpu, settings).servers
        server = replace(server, lenders=[replace(lender, cards=[self.offer]) for lender in server.lenders])
        return configure(server, self.binary, read_flags(self.binary, None), None, self.folder / "key", None)

    def state(self, name):
        return records.RPC_STATE.read(self.folder / name / "rpc.json") or {}

    @contextlib.contextmanager
    def _launched(self, name, record, prefix=()):
        records.INSTANCE.write(config := self.folder / f"{name}.json", record)
        (own := self.folder / name).mkdir(exist_ok=True)
        (own / "rpc.json").unlink(missing_ok=True)
        environment = {"PATH": os.environ["PATH"], "RUNTIME_DIRECTORY": str(own), "CACHE_DIRECTORY": str(own)}
        words = [*prefix, sys.executable, "-IS", self.launcher, "serve", config]
        with (self.folder / f"{name}.log").open("a") as log, process_group(words, environment, log) as process:
            yield process

    def running_worker(self, prefix=()):
        return self._launched(WORKER, self.worker.record(), prefix)

    def turn_the_cache_off(self):
        records.WORKER.write(self.folder / f"{WORKER}.json", replace(self.worker, cache_bytes=0).record())

    def running_head(self, stored):
        return self._launched("giant", replace(stored, identity=str(self.keys["head"].identity("head"))).record())
