"""Say what the nvidia_driver role has to do next, the least first. It asks the package manager, and changes nothing."""

from __future__ import annotations

from .._core.errors import FleetError
from .._core.versions import parse_pair
from .._model.waiting import Waiting
from . import signed, waiting
from .driver_host import DriverHost
from .install_steps import install, refuse_unasked
from .plan import present_driver, read_branch, read_flavour
from .repair_steps import no_module, reinstall, repair
from .step_types import DriverPlan, DriverStep


class Steps(DriverHost):
    def next(self) -> DriverStep:
        """`step` names what is next, or is ready. Its `key` goes into `done`, and no key is given twice."""
        if not self.cards:
            return self._ready(self.plan["reasons"], managed=False)
        if reason := self._reason_to_stay_out():
            return self._ready([reason], managed=False)
        step = reinstall(self) or (install(self) if self._must_install() else repair(self))
        if not step:
            return self._ready(self._reasons_to_keep(), managed=True)
        key = " ".join([step["step"], *step.get("packages", []), *step.get("change", {}).get("releases", [])])
        if key in self.done:
            raise FleetError(f"The driver's step '{key}' has run, and is still due. Run `make doctor` for the cause.")
        # A dry run ends at its first step.
        unready = any(card["state"] != "ok" for card in self.cards)
        rest = Waiting(why="The driver has steps left.", fix="Run without --check.", reboot=False, blocks=True)
        return {**step, "key": key, "plan": self.plan, "waiting": [rest] if unready else []}

    def _reasons_to_keep(self) -> list[str]:
        if not self.settings["cmp90hx"]:
            return self.plan["reasons"]
        version = present_driver(self.driver)[0]
        return [*self.plan["reasons"][:-1], f"Driver {version} is purged when the cmp90hx role installs its own."]

    def _ready(self, reasons: list[str], managed: bool) -> DriverStep:
        # The cmp90hx role, which follows, repairs and proves its own driver.
        judged = bool(self.cards) and not (self.survey.taken_by_cmp90hx and self.settings["cmp90hx"])
        due = waiting.reasons(self.gpu, self.cards, self.survey, bool(self.sources)) if judged else []
        warnings = [no_module(self, k) for k in self.lacking if managed and k.boots_next and not k.running]
        untouched = DriverPlan(action="none", branch=None, flavour=None, reasons=reasons)
        plan = self.plan if managed or not self.cards else untouched
        return {
            "step": "ready",
            "plan": {**plan, "reasons": reasons},
            "waiting": due,
            # With nothing left to wait for, the driver has to run every card.
            "faulty": judged and not due and any(card["state"] != "ok" for card in self.cards),
            "warnings": warnings,
        }

    def _reason_to_stay_out(self) -> str | None:
        if self.settings["state"] == "unmanaged":
            return "nvidia_driver_state is unmanaged, so the driver is left as it is."
        if self.driver.get("ours") is False:
            return f"This is a {self.gpu['host']['container']} guest, which uses its host's driver and gets none."
        if self.survey.taken_by_cmp90hx:
            return "The driver is cmp90hx_pwner's, and is left as it is."
        if not self.survey.from_run_file:
            return None
        if self.plan["action"] != "keep" or any(kernel.running for kernel in self.lacking):
            raise FleetError(
                "The driver came from NVIDIA's .run installer, whose files would clash with any package, so nothing "
                "was changed. Run that installer again, or run `nvidia-uninstall` and then `make up`."
            )
        return "The driver came from NVIDIA's .run installer, and is left as it is."

    def _must_install(self) -> bool:
        told = read_branch(self.settings["branch"]) or read_flavour(self.settings["flavour"])
        if self.survey.record.get("unfinished") or self.plan["action"] == "install":
            return True
        if self.plan["action"] == "switch":
            has_branch = (parse_pair(present_driver(self.driver)[0]) or (0,))[0]
            if not told or (not read_branch(self.settings["branch"]) and self.plan["branch"] != has_branch):
                refuse_unasked(self, " ".join(self.plan["reasons"][-2:]))
            return True
        # The libraries have moved on without the module's package, which no build and no reboot can cure.
        stale = [kernel for kernel in self.lacking if kernel.module and kernel.boots_next]
        if stale and not self.sources and not signed.in_use(self.installed):
            if not told:
                versions = f"the module is {stale[0].module} and the libraries are {self.driver['library']}"
                refuse_unasked(self, f"The driver's packages disagree: {versions}.")
            return True
        return False
