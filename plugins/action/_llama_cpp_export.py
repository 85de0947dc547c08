"""Copy a build from a host into the controller's cache."""

from __future__ import annotations

from typing import Any

from ..module_utils._build.parcel import ARCHIVE
from ..plugin_utils._build_cache import BuildCache
from ..plugin_utils._parcels import ParcelAction


class ActionModule(ParcelAction):
    def transfer(self, cache: BuildCache, remote_folder: str) -> dict[str, Any]:
        packed = self.call("pack", folder=remote_folder)
        files = {packed["archive"]: f"{remote_folder}/{ARCHIVE}", **packed["libraries"]}
        cache.add(packed["manifest"], packed["archive"], files, self._connection.fetch_file)
        return {"changed": True}
