"""Copy a build from the controller's cache to a host, with those of its libraries that the host lacks."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.parcel import ARCHIVE
from ..plugin_utils._build_cache import BuildCache
from ..plugin_utils._parcels import ParcelAction


class ActionModule(ParcelAction):
    def transfer(self, cache: BuildCache, remote_folder: str) -> dict[str, Any]:
        entry = cache.use(self._task.args["fingerprint"])
        lacking = self.call("lacking", manifest=entry["manifest"])["libraries"]
        for name, digest in {ARCHIVE: entry["archive"], **{digest: digest for digest in lacking}}.items():
            self._connection.put_file(str(cache.file(digest)), f"{remote_folder}/{name}")
        self.call("unpack", manifest=entry["manifest"], folder=remote_folder)
        return {"changed": True}
