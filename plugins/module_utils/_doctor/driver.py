"""Faults of the driver as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._core.versions import parse_version
from .findings import Finding, records, section


def _headers_command(gpu: Mapping[str, Any], release: str) -> str:
    if "-pve" in release:
        return f"apt install proxmox-headers-{release}"
    commands = {"el": f"dnf install kernel-devel-{release}", "arch": "pacman -S linux-headers"}
    commands["fedora"] = commands["el"]
    return commands.get(section(gpu, "host").get("distribution", ""), f"apt install linux-headers-{release}")


def check_driver(gpu: Mapping[str, Any]) -> Iterator[Finding]:
    """Causes only. `symptom` speaks where none is found."""
    driver, pwner = section(gpu, "driver"), section(section(gpu, "unlock"), "cmp90hx")
    if pwner.get("starting"):
        cause = "The CMP 90HX driver is still being swapped in, so the cards were not asked."
        yield Finding("cmp90hx_starting", "note", "driver", cause, "Run the doctor again in a few minutes.")
    elif driver.get("state") == "mismatch":
        yield _mismatch(driver)
    elif driver.get("ours") is not False:
        yield from _check_kernels(gpu, driver)


def _mismatch(driver: Mapping[str, Any]) -> Finding:
    loaded, library, module = (
        driver.get("loaded"),
        driver.get("library") or driver.get("installed"),
        driver.get("module"),
    )
    if driver.get("ours") is False:
        cause = f"The host runs driver {loaded}, and this container has the libraries of {library}."
        return Finding("driver_packages_disagree", "error", "driver", cause, f"Install {loaded}'s libraries here.")
    if module and library and (parse_version(module) or ())[:2] != (parse_version(library) or ())[:2]:
        cause = f"The module on disk is {module} and the libraries are {library}, so a reboot will not help."
        fix = "Bring all NVIDIA packages to one version, run `dkms autoinstall`, then reboot."
        return Finding("driver_packages_disagree", "error", "driver", cause, fix)
    cause = f"Driver {driver.get('installed')} was installed while {loaded} is still loaded."
    fix = (
        "Reboot. Until then leave running servers alone: once stopped, they cannot get the GPU back. "
        "Hold the driver's packages (nvidia_driver_hold) to keep updates from doing this unasked."
    )
    return Finding("reboot_due", "error", "driver", cause, fix)


def _check_kernels(gpu: Mapping[str, Any], driver: Mapping[str, Any]) -> Iterator[Finding]:
    kernels = records(driver, "kernels", "release", "running", "headers", "module")
    running = next((kernel for kernel in kernels if kernel["running"]), None)
    down = driver.get("state") == "not_loaded"
    yield from _check_compiler(driver, broke_build=down and bool(running and not running["module"]))
    if down and running and not running["module"] and (driver.get("dkms") or any(k["module"] for k in kernels)):
        release = running["release"]
        if running["headers"]:
            cause = f"NVIDIA's module has not been built for the running kernel, {release}."
            fix = f"Run `dkms autoinstall -k {release}`; if it fails, read make.log under /var/lib/dkms."
            yield Finding("module_missing_for_kernel", "error", "driver", cause, fix)
        else:
            cause = f"Kernel {release} has no headers, so NVIDIA's module was never built for it."
            fix = f"Run `{_headers_command(gpu, release)}`, then `dkms autoinstall` and `modprobe nvidia`."
            yield Finding("kernel_headers_missing", "error", "driver", cause, fix)
    elif down and any(entry["kind"] == "key_rejected" for entry in records(driver, "complaints", "kind")):
        key = (
            "/var/lib/shim-signed/mok/MOK.der"
            if section(gpu, "host").get("distribution") == "ubuntu"
            else "/var/lib/dkms/mok.pub"
        )
        fix = f"Run `mokutil --import {key}`, reboot, and confirm the key at the console."
        yield Finding("module_key_rejected", "error", "driver", "Secure Boot refuses the module's signature.", fix)
    if running and running["module"] and not (newest := kernels[-1])["module"]:
        cause = f"Kernel {newest['release']} is installed without NVIDIA's module, so a reboot into it loses the cards."
        fix = f"Run `{_headers_command(gpu, newest['release'])}` and `dkms autoinstall -k {newest['release']}`."
        yield Finding("next_kernel_lacks_module", "warning", "driver", cause, fix)


def _check_compiler(driver: Mapping[str, Any], broke_build: bool) -> Iterator[Finding]:
    kernel, default = parse_version(driver.get("kernel_compiler")), parse_version(driver.get("default_gcc"))
    # Debian's and Ubuntu's newer kernels call their compiler by name, so an older default is only a suspect.
    if kernel and default and default[0] < kernel[0] and driver.get("dkms"):
        cause = f"The default gcc, {default[0]}, is older than the kernel's own, {kernel[0]}, which can break DKMS."
        fix = f"Make GCC {kernel[0]} the default again, and give the older one to nvcc alone, with -ccbin."
        yield Finding("default_gcc_too_old", "error" if broke_build else "note", "driver", cause, fix)


def symptom(gpu: Mapping[str, Any], needs_proprietary: bool) -> Finding | None:
    driver, container = section(gpu, "driver"), section(gpu, "host").get("container")
    if driver.get("state") in ("absent", "not_loaded") and driver.get("ours") is False:
        place = (
            "Windows, and never a Linux driver inside WSL2"
            if container == "wsl2"
            else "the host, and pass its devices in"
        )
        return Finding(
            "driver_absent", "error", "driver", "No driver reaches this guest.", f"Install the driver on {place}."
        )
    if driver.get("state") == "absent":
        which = (
            "proprietary driver, from a branch that still has these cards (580 at most)"
            if needs_proprietary
            else "driver"
        )
        return Finding(
            "driver_absent",
            "error",
            "driver",
            "No NVIDIA driver is installed.",
            f"Run site.yml, or install the {which}.",
        )
    if driver.get("state") == "not_loaded":
        hint = " Secure Boot is on, so check that its key is enrolled." if driver.get("secure_boot") else ""
        fix = f"Run `modprobe nvidia`, and read `dmesg | grep NVRM` if that fails.{hint}"
        return Finding("driver_not_loaded", "error", "driver", "NVIDIA's kernel module is not loaded.", fix)
    if driver.get("state") == "unresponsive":
        reason = driver.get("reason") or "nvidia-smi fails"
        fix = (
            "Install nvidia-smi."
            if "cannot be run" in reason
            else "Look for Xid lines in `dmesg`, then power the host off and on."
        )
        return Finding("driver_unresponsive", "error", "driver", f"The driver does not answer: {reason}.", fix)
    return None
