"""What a finding is, and the order in which findings are told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

Part = TypeVar("Part", bound=Mapping[str, object])

SEVERITIES = ("error", "warning", "note")

# Stable names, with causes before their symptoms. docs/troubleshooting.md lists them.
CODES = (
    "host_unreachable", "facts_unreadable", "jetson_unsupported", "cmp90hx_starting",
    "cards_need_different_modules", "driver_dropped_card", "driver_predates_card", "wrong_module_flavour",
    "bar_unassigned", "driver_rejects_card", "power_cable_missing", "firmware_missing", "card_lacks_interrupt",
    "card_memory_claimed", "vbios_unreadable", "driver_absent", "module_key_rejected", "module_incompatible",
    "default_gcc_too_old", "kernel_headers_missing", "module_missing_for_kernel", "nouveau_bound",
    "driver_packages_disagree", "reboot_due", "container_lacks_device", "container_lost_devices", "devices_closed",
    "unlock_failed",
    "card_did_not_wake", "pcie_errors", "iommu_faults", "gsp_failed", "xid_event",
    "card_lost", "driver_unresponsive", "driver_not_loaded", "card_not_driven",
    "next_kernel_lacks_module", "suspend_refused", "host_slept",
    "stale_nvcc_on_path", "toolkit_unusable", "toolkit_miscompiles", "gcc_too_new", "glibc_clash",
    "toolkit_newer_than_driver", "toolchain_unavailable",
    "binary_unreadable", "binary_cpu_only", "binary_needs_newer_driver", "binary_lacks_code", "binary_ptx_too_new",
    "binary_miscompiled", "server_on_cpu", "server_picks_by_index", "tensor_split_slow_link",
    "cache_type_on_cpu", "cache_kernel_missing",
    "prediction_layers_unused", "driver_garbles_output", "guest_lacks_avx", "server_killed",
    "governor_down", "chilled_air_warm", "airflow_problem", "hot_memory", "cooling_pause", "cooling_setting_refused",
    "no_power_range", "power_limit_lowered",
    "fan_unreadable", "temperature_unreadable", "too_hot", "thermal_throttling", "power_brake", "hardware_slowdown",
    "condensation_risk", "passive_card", "exclusive_mode", "idle_power_high",
    "unlock_overridden", "unlock_not_active", "unlock_target_unmatched", "unlock_lost", "unlock_unverified",
    "unlock_available", "fma_throttled", "link_narrow", "link_slow",
    "gateway_certificate_ending", "tunnel_certificate_ending", "worker_down", "worker_lost",
    "server_down", "server_frozen", "model_file_missing", "model_frozen",
    "gateway_down", "gateway_frozen", "replica_down", "service_missing",
    "server_died", "garbage_answer", "server_files_missing",
    "services_unseen",
)  # fmt: skip


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    subject: str
    cause: str
    fix: str

    @property
    def rank(self) -> int:
        return CODES.index(self.code)


def section(value: Part | None) -> Part:
    """A part of the facts, empty if it is missing: that is an unknown, never an error."""
    return value if isinstance(value, Mapping) else cast(Part, {})


def records(entries: Sequence[Part] | None, *needed: str) -> list[Part]:
    """The entries that have a value for each needed key."""
    return [entry for entry in entries or [] if all(entry.get(name) is not None for name in needed)]
