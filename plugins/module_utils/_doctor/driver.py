"""Faults of the driver as a whole."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.versions import parse_version
from .._model.facts import Driver, InstalledKernel
from .container import on_the_host
from .findings import Finding, records, section
from .situation import Situation


def check_driver(situation: Situation) -> Iterator[Finding]:
    """Causes only. `symptom` speaks where none is found."""
    if section(section(situation.gpu.get("unlock")).get("cmp90hx")).get("starting"):
        cause = "The CMP 90HX driver is still being swapped in, so the cards were not asked."
        yield Finding("cmp90hx_starting", "note", "driver", cause, "Run the doctor again in a few minutes.")
    elif situation.driver.get("state") == "mismatch":
        yield _mismatch(situation)
    elif not situation.container:
        yield from _check_kernels(situation)


def _mismatch(situation: Situation) -> Finding:
    driver = situation.driver
    loaded, module = driver.get("loaded"), driver.get("module")
    library = driver.get("library") or driver.get("installed")
    if situation.container:
        cause = f"The host runs driver {loaded}, and this container has the libraries of {library}."
        return Finding("driver_packages_disagree", "error", "driver", cause, f"Install {loaded}'s libraries here.")
    if module and library and (parse_version(module) or ())[:2] != (parse_version(library) or ())[:2]:
        cause = f"The module on disk is {module} and the libraries are {library}, so a reboot will not help."
        build = "run `dkms autoinstall`" if situation.uses_dkms("nvidia") else "the kernel module's among them"
        fix = f"Bring all NVIDIA packages to one version, {build}, then reboot."
        return Finding("driver_packages_disagree", "error", "driver", cause, fix)
    cause = f"Driver {driver.get('installed')} was installed while {loaded} is still loaded."
    if (kernels := records(driver.get("kernels"), "release", "headers", "module")) and not kernels[-1]["module"]:
        cause += f" The newest kernel, {kernels[-1]['release']}, has no module, so a reboot into it loses the cards."
        fix = f"Do not reboot yet. {_get_module(kernels[-1], situation)} Or remove that kernel. Then reboot."
        return Finding("reboot_due", "error", "driver", cause, fix)
    fix = (
        "Reboot. Until then leave running servers alone: once stopped, they cannot get the GPU back. "
        "Hold the driver's packages (nvidia_driver_hold) to keep updates from doing this unasked."
    )
    return Finding("reboot_due", "error", "driver", cause, fix)


def _check_kernels(situation: Situation) -> Iterator[Finding]:
    driver, said, by_dkms = situation.driver, situation.complaints(None), situation.uses_dkms("nvidia")
    kernels = records(driver.get("kernels"), "release", "running", "headers", "module")
    running = next((kernel for kernel in kernels if kernel["running"]), None)
    down = driver.get("state") == "not_loaded"
    if by_dkms:
        yield from _check_compiler(driver, broke_build=down and bool(running and not running["module"]))
    if down and running and not running["module"] and (by_dkms or any(kernel["module"] for kernel in kernels)):
        release, fix = running["release"], _get_module(running, situation)
        if by_dkms and not running["headers"]:
            cause = f"Kernel {release} has no headers, so NVIDIA's module was never built for it."
            yield Finding("kernel_headers_missing", "error", "driver", cause, f"{fix} Then run `modprobe nvidia`.")
        else:
            cause = f"There is no NVIDIA module for the running kernel, {release}."
            yield Finding("module_missing_for_kernel", "error", "driver", cause, fix)
    elif down and "key_rejected" in said:
        cause = "Secure Boot refuses the module's signature."
        yield Finding("module_key_rejected", "error", "driver", cause, _trust_module(situation))
    elif down and "module_incompatible" in said:
        cause = f"The kernel refuses NVIDIA's module as built for another ({said['module_incompatible']})."
        fix = "Reboot, in case the kernel was updated in place. If that does not help, reinstall the module's package."
        yield Finding("module_incompatible", "error", "driver", cause, fix)
    if running and running["module"] and not (newest := kernels[-1])["module"]:
        cause = f"Kernel {newest['release']} is installed without NVIDIA's module, so a reboot into it loses the cards."
        yield Finding("next_kernel_lacks_module", "warning", "driver", cause, _get_module(newest, situation))


def _get_module(kernel: InstalledKernel, situation: Situation) -> str:
    release, system = kernel["release"], situation.distribution
    if situation.uses_dkms("nvidia"):
        build = f"`dkms autoinstall -k {release}`; if it fails, read make.log under /var/lib/dkms."
        if kernel["headers"]:
            return f"Run {build}"
        if not system.install_command:
            return f"Install the headers of kernel {release}, then run {build}"
        return f"Run `{system.install_command} {system.headers_package(release)}`, then {build}"
    if situation.driver.get("from_run_file"):
        return f"Run NVIDIA's .run installer again under kernel {release}."
    by_hand = f"Install the package that holds NVIDIA's module for kernel {release}."
    if situation.driver_is_managed and situation.distribution.has_signed_modules:
        return situation.if_site_runs("Run `make up`, which installs the prebuilt module for that kernel.", by_hand)
    return by_hand


def _trust_module(situation: Situation) -> str:
    if situation.uses_dkms("nvidia"):
        key = situation.distribution.dkms_certificate
        return f"Run `mokutil --import {key}`, reboot, and confirm the key at the console."
    enrol = "nrol the key that the module is signed with (`mokutil --import`), or turn Secure Boot off."
    return (
        f"Install the distribution's signed module, e{enrol}"
        if situation.distribution.has_signed_modules
        else f"E{enrol}"
    )


def _check_compiler(driver: Driver, broke_build: bool) -> Iterator[Finding]:
    kernel, default = parse_version(driver.get("kernel_compiler")), parse_version(driver.get("default_gcc"))
    # Some kernels call their compiler by name, so an older default is only a suspect.
    if kernel and default and default[0] < kernel[0]:
        cause = f"The default gcc, {default[0]}, is older than the kernel's own, {kernel[0]}, which can break DKMS."
        fix = f"Make GCC {kernel[0]} the default again, and give the older one to nvcc alone, with -ccbin."
        yield Finding("default_gcc_too_old", "error" if broke_build else "note", "driver", cause, fix)


def symptom(situation: Situation) -> Finding | None:
    driver, state = situation.driver, situation.driver.get("state")
    if state in ("absent", "not_loaded") and situation.container:
        fix = "Install the driver on the host, and pass its devices in."
        if situation.container == "wsl2":
            fix = "Install the driver on Windows, and never a Linux driver inside WSL2."
        return Finding("driver_absent", "error", "driver", "No driver reaches this guest.", fix)
    if state == "absent":
        which = "driver"
        if situation.last_branch:
            which = f"proprietary driver, from a branch that still has these cards ({situation.last_branch} at most)"
        fix = situation.if_site_runs(f"Run `make up`, or install the {which}.", f"Install the {which}.")
        return Finding("driver_absent", "error", "driver", "No NVIDIA driver is installed.", fix)
    if state == "not_loaded":
        hint = " Secure Boot is on, so check that its key is enrolled." if driver.get("secure_boot") else ""
        fix = f"Run `modprobe nvidia`. If that fails, run the doctor again as root, to read why in the log.{hint}"
        return Finding("driver_not_loaded", "error", "driver", "NVIDIA's kernel module is not loaded.", fix)
    if state == "unresponsive":
        cause = f"The driver does not answer: {driver.get('reason') or 'nvidia-smi fails'}."
        return Finding("driver_unresponsive", "error", "driver", cause, _get_an_answer(situation))
    return None


def _get_an_answer(situation: Situation) -> str:
    if situation.lacks_smi:
        by_hand = f"Install nvidia-smi in the version of the loaded driver, {situation.driver.get('loaded')}."
        # Where modules come prebuilt, a driver for computing is packaged without it.
        repairs = situation.driver_is_managed and situation.distribution.has_signed_modules
        return situation.if_site_runs("Run `make up`, which installs nvidia-smi.", by_hand) if repairs else by_hand
    if situation.container == "wsl2":
        return on_the_host("Run `wsl --shutdown`, and update the driver if it recurs.", situation)
    if situation.container:
        return "Restart the container. If nvidia-smi fails on its host too, run the doctor there."
    if situation.driver.get("xid_events") is None:
        return "Run the doctor as root (ARGS=-K), so that it can read the kernel log. Then power the host off and on."
    return "Power the host off and on."
