"""Copy a build from the controller's cache to a host, with those of its libraries that the host lacks."""

from __future__ import annotations

from ..module_utils._build.transfer import ARCHIVE
from ..plugin_utils._build_cache import BuildCache
from ..plugin_utils._build_transfer import TransferAction


class ActionModule(TransferAction):
    def transfer(self, cache: BuildCache, remote_folder: str) -> None:
        entry = cache.use(self.args["fingerprint"])
        missing = self.call("missing", manifest=entry["manifest"])["libraries"]
        for name, digest in {ARCHIVE: entry["archive"], **{digest: digest for digest in missing}}.items():
            self._connection.put_file(str(cache.file(digest)), f"{remote_folder}/{name}")
        self.call("unpack", manifest=entry["manifest"], folder=remote_folder)
