"""Say what the nvidia_driver role has to do next, the least first. It asks the package manager, and changes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

from .._core.errors import FleetError
from .._core.versions import parse_pair
from .._cuda.sources import nvidia_repository
from .._gpu.selection import Card, own_cards
from . import catalogue, selection, waiting
from .managers import Manager
from .plan import driver_plan, present_driver, read_branch, read_flavour
from .survey import Kernel, Survey

Step = dict[str, Any]

_BY_HAND = "Install the driver with this distribution's own tools (on Arch, nvidia-open-dkms and the kernel's headers)."


@dataclass(frozen=True)
class Steps:
    gpu: Mapping[str, Any]
    wishes: Mapping[str, Any]
    survey: Survey
    manager: Manager | None
    done: Sequence[str]

    @cached_property
    def plan(self) -> dict[str, Any]:
        return driver_plan(self.gpu, self.wishes["branch"], self.wishes["flavour"], self.wishes["ignored_cards"])

    @property
    def driver(self) -> Mapping[str, Any]:
        return dict(self.gpu["driver"])

    @property
    def cards(self) -> list[Card]:
        return own_cards(self.gpu, self.wishes["ignored_cards"])

    @cached_property
    def installed(self) -> dict[str, str]:
        return self.manager.installed() if self.manager else {}

    @property
    def sources(self) -> list[Mapping[str, Any]]:
        """DKMS's entries for the module that goes with the libraries."""
        library = parse_pair(self.driver.get("library"))
        entries = [entry for entry in self.driver.get("dkms") or [] if entry["module"].startswith("nvidia")]
        return [entry for entry in entries if library in (None, parse_pair(entry["version"]))]

    @property
    def lacking(self) -> list[Kernel]:
        return [kernel for kernel in self.survey.kernels if not kernel.drives(self.driver.get("library"))]

    def next(self) -> Step:
        """`step` names what is next, or is ready. Its `key` goes into `done`, and no key is given twice."""
        if not self.cards:
            return self._ready(self.plan["reasons"], managed=False)
        if reason := self._reason_to_stay_out():
            return self._ready([reason], managed=False)
        step = self._install() if self._must_install() else self._headers() or self._dkms() or self._activate()
        if not step:
            return self._ready(self.plan["reasons"], managed=True)
        key = " ".join([step["step"], *step.get("packages", []), *step.get("change", {}).get("releases", [])])
        if key in self.done:
            raise FleetError(f"The driver's step '{key}' has run, and is still due. Run `make doctor` for the cause.")
        # A dry run ends at its first step.
        unready = any(card["state"] != "ok" for card in self.cards)
        rest = {"why": "The driver has steps left.", "fix": "Run without --check.", "reboot": False, "blocks": True}
        return {**step, "key": key, "plan": self.plan, "waiting": [rest] if unready else []}

    def _ready(self, reasons: list[str], managed: bool) -> Step:
        # The cmp90hx role, which follows, repairs and proves its own driver.
        judged = bool(self.cards) and not (self.survey.taken_by_cmp90hx and self.wishes["cmp90hx"])
        due = waiting.reasons(self.gpu, self.cards, self.survey, bool(self.sources)) if judged else []
        fault = None if due or not judged else waiting.fault(self.gpu, self.wishes["ignored_cards"])
        warnings = [
            f"Kernel {kernel.release} boots next, and NVIDIA's module cannot be built for it: it has no headers, or "
            "the driver does not come through DKMS. Install its module, or remove that kernel."
            for kernel in self.lacking
            if managed and kernel.boots_next and not kernel.running
        ]
        plan = self.plan if managed or not self.cards else {"action": "none", "branch": None, "flavour": None}
        return {
            "step": "ready",
            "plan": {**plan, "reasons": reasons},
            "waiting": due,
            "fault": fault,
            "warnings": warnings,
        }

    def _reason_to_stay_out(self) -> str | None:
        if self.wishes["state"] == "unmanaged":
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
                "was changed. Run that installer again, or run `nvidia-uninstall` and then this playbook."
            )
        return "The driver came from NVIDIA's .run installer, and is left as it is."

    def _must_install(self) -> bool:
        told = read_branch(self.wishes["branch"]) or read_flavour(self.wishes["flavour"])
        if self.survey.record.get("unfinished") or self.plan["action"] == "install":
            return True
        if self.plan["action"] == "switch":
            has_branch = (parse_pair(present_driver(self.driver)[0]) or (0,))[0]
            if not told or (not read_branch(self.wishes["branch"]) and self.plan["branch"] != has_branch):
                self._refuse_unasked(" ".join(self.plan["reasons"][-2:]))
            return True
        # The libraries have moved on without the module's package, which no build and no reboot can cure.
        stale = [kernel for kernel in self.lacking if kernel.module and kernel.boots_next]
        if stale and not self.sources and not catalogue.prebuilt_packages(self.installed, ["any"]):
            if not told:
                versions = f"the module is {stale[0].module} and the libraries are {self.driver['library']}"
                self._refuse_unasked(f"The driver's packages disagree: {versions}.")
            return True
        return False

    def _refuse_unasked(self, why: str) -> NoReturn:
        raise FleetError(
            f"{why} A driver is replaced only when you ask, so nothing was changed. "
            f"Set nvidia_driver_branch: {self.plan['branch']} and nvidia_driver_flavour: {self.plan['flavour']}."
        )

    def _install(self) -> Step:
        if not self.manager:
            raise FleetError(f"{self.plan['reasons'][-1]} This role installs with apt and dnf only. {_BY_HAND}")
        for preparation in ("refresh", "components"):
            if preparation not in self.done:
                return {"step": preparation}
        repository = nvidia_repository(self.gpu["host"], self.wishes["key_fingerprint"])
        can_add = repository and repository["key_fingerprint"] and self.wishes["source"] != "distribution"
        available = self.manager.drivers()
        # Until its step has run, NVIDIA's repository may be there with the toolkit's packages alone.
        usable = [package for package in available if package.source != "nvidia" or "nvidia_source" in self.done]
        if not (offer := selection.choose(self.gpu, self.wishes, self.plan, usable)):
            if can_add and "nvidia_source" not in self.done:
                return {"step": "nvidia_source", "repository": repository}
            if can_add or not (offer := selection.choose(self.gpu, self.wishes, self.plan, available)):
                raise FleetError(selection.refusal(self.gpu, self.wishes, self.plan, available))
        optional = ["nvidia-smi"] if self.gpu["host"]["distribution"] == "ubuntu" else []
        optional += ["nvidia-persistenced"] if self.wishes["persistence"] else []
        # nouveau is about to be blocked, and a desktop must not be left with no graphics driver.
        optional += [catalogue.desktop_package(offer)] if self.survey.has_desktop else []
        change = catalogue.transaction(offer, self.installed, available, optional)
        verbs = selection.rehearse(self.manager, change, offer)
        if self.survey.enrolment and self.driver.get("loaded") and not self.sources:
            raise FleetError(
                "Secure Boot would refuse the new driver's module, so the working one was left in place. "
                f"{self.survey.enrolment} Then run again."
            )
        if step := self._headers(installing=True):
            return step
        for kernel in self.survey.kernels:
            if kernel.boots_next and not kernel.headers:
                raise FleetError(
                    f"No package has the headers of kernel {kernel.release}, which boots next, so the driver could "
                    "not be built and was not installed. Upgrade the kernel, or install its headers, and run again."
                )
        releases = [kernel.release for kernel in self.survey.kernels if kernel.boots_next]
        summary = [f"The driver to come is the {offer}.", *(f"{verb} {name}" for name, verb in sorted(verbs.items()))]
        return {**_change("install", order=selection.as_order(offer, change), releases=releases), "summary": summary}

    def _headers(self, installing: bool = False) -> Step | None:
        if not self.manager:
            return None
        if installing or self.sources:
            releases = [kernel.release for kernel in self.survey.kernels if not kernel.headers]
            wanted = catalogue.header_packages(self.manager.name, self.installed, releases)
            wanted += ["mokutil"] if self.survey.enrolment else []
        else:
            # After an update, an older kernel's package may exist only for the older driver.
            wanted = catalogue.prebuilt_packages(self.installed, [k.release for k in self.lacking if k.boots_next])
        if not (missing := [name for name in wanted if name not in self.installed]):
            return None
        if "refresh" not in self.done:
            return {"step": "refresh"}
        packages = self.manager.obtainable(missing)
        return {"step": "headers", "packages": packages} if packages else None

    def _dkms(self) -> Step | None:
        releases = [kernel.release for kernel in self.lacking if kernel.headers]
        if not (releases and self.sources):
            return None
        return _change("dkms", module="{module}/{version}".format(**self.sources[-1]), releases=releases)

    def _activate(self) -> Step | None:
        if any(card.get("kernel_driver") in waiting.RIVALS for card in self.cards):
            # With no module to take over, the next boot would leave the screen without any driver.
            ready = not any(k.boots_next for k in self.lacking) and not (self.survey.enrolment and self.sources)
            return _change("nouveau") if ready and not self.survey.nouveau_blocked else None
        loadable = not any(kernel.running for kernel in self.lacking)
        if self.driver["state"] == "not_loaded" and loadable and "load" not in self.done:
            return {"step": "load"}
        return None


def _change(step: str, **details: object) -> Step:
    """A step that runs as a detached job."""
    return {"step": step, "change": {"step": step, **details}}
