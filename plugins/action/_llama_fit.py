"""Say which quantisations of a model fit this host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from ..module_utils._core.errors import FleetError
from ..module_utils._core.sizes import shown_size
from ..module_utils._gpu.selection import require_working
from ..module_utils._llama.capacity import Fit
from ..module_utils._serving.fitting import Quantisation
from ..plugin_utils._actions import say
from ..plugin_utils._servers import ServersAction
from ..plugin_utils._tables import table


class ActionModule(ServersAction):
    def act(self) -> Mapping[str, object]:
        if not (model := str(self.args["model"] or "").strip()):
            raise FleetError("gpufleet_fit: name a model, as in make fit MODEL=unsloth/Qwen3-8B-GGUF.")
        cards = require_working(self.args["gpu"], self.args["ignored_cards"])
        call = {"model": model, "binary": self.args["binary"], "cards": cards, **self.hub_arguments}
        found: list[Quantisation] = self.call_module("gpufleet.lab._llama_fit", call)["quantisations"]
        rows = [{"quantisation": one["name"], "size": shown_size(one["size"]), "fits": _verdict(one)} for one in found]
        say("\n  ".join([f"{self.host}, with nothing else loaded:", *table(("quantisation", "size", "fits"), rows)]))
        return {"quantisations": found, "is_report": True}


def _verdict(one: Quantisation) -> str:
    if not one["fits"]:
        return f"? {one['unknown']}" if one["unknown"] else "no"
    first = one["fits"][0]
    experts = f"with its experts in {first['host_mib'] / 1024:.1f} GiB of RAM (cpu-moe): " * bool(
        first["cards"] and first["host_mib"]
    )
    return experts + "; ".join(map(_place, one["fits"]))


def _place(fit: Fit) -> str:
    counts = Counter(name.removeprefix("NVIDIA ").removeprefix("GeForce ") for name in fit["cards"])
    cards = " + ".join(f"{count} x {name}" if count > 1 else name for name, count in counts.items()) or "the CPU"
    context = fit["context"] if fit["context"] % 1024 else f"{fit['context'] // 1024}k"
    return f"{cards} up to {context} ({(fit['mib'] or fit['host_mib']) / 1024:.1f} GiB)"
