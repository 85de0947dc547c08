"""What the two directions of a build's transfer share. `fetch` and `copy` would hold whole libraries in memory."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from ..module_utils._core.errors import FleetError
from ._actions import FleetAction
from ._build_cache import BuildCache


class TransferAction(FleetAction):
    def act(self) -> Mapping[str, object]:
        if self._task.check_mode:
            return {"changed": True}
        folder = self._make_tmp_path()
        try:
            self.transfer(BuildCache.at(self.args["cache_dir"]), folder.rstrip("/"))
        except OSError as error:
            raise FleetError(f"llama_cpp_cache_dir: {error}. Free some space, or choose another folder.") from None
        finally:
            self._remove_tmp_path(folder)  # type: ignore[no-untyped-call]
        return {"changed": True}

    def call(self, operation: str, **more: object) -> dict[str, Any]:
        build = {key: self.args[key] for key in ("prefix", "fingerprint")}
        arguments = {"operation": operation, **build, **more}
        return self.call_module("gpufleet.lab._llama_cpp_transfer", arguments)

    @abstractmethod
    def transfer(self, cache: BuildCache, remote_folder: str) -> None: ...
