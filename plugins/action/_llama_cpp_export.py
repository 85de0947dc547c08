"""Copy a build from a host into the controller's cache."""

from __future__ import annotations

from ..module_utils._build.build_types import PackedBuild
from ..module_utils._build.transfer import ARCHIVE
from ..plugin_utils._build_cache import BuildCache
from ..plugin_utils._build_transfer import TransferAction


class ActionModule(TransferAction):
    def transfer(self, cache: BuildCache, remote_folder: str) -> None:
        packed: PackedBuild = self.call("pack", folder=remote_folder)["packed"]
        files = {packed["archive"]: f"{remote_folder}/{ARCHIVE}", **packed["libraries"]}
        cache.add(packed["manifest"], packed["archive"], files, self._connection.fetch_file)
