"""Each kind of fault that the kernel logs. The lines are synthetic, in the formats of the driver and the kernel."""

import random
import time

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.process import OUTPUT_LIMIT
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor import xid_kinds
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.diagnosis import diagnose
from ansible_collections.gpufleet.lab.plugins.module_utils._doctor.unusable_card import explain_unusable_card
from ansible_collections.gpufleet.lab.plugins.module_utils._facts.gather import Gatherer
from ansible_collections.gpufleet.lab.plugins.module_utils._gpu import bus, kernel_log, log_text
from tests import simulator
from tests.simulator.advice import check, told
from tests.support import faults_in, gpu_host

CARD, PORT, DISK = "0000:01:00.0", "0000:e0:00.0", "0000:05:00.0"
GPU = f"NVRM: GPU {CARD}:"
FELL_OFF = f"NVRM: Xid (PCI:{CARD[:-2]}): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."
HEARTBEAT = "NVRM: GPU0 _kgspRpcRecvPoll: GSP RM heartbeat timed out"
NO_FILE = f"nvidia {CARD}: Direct firmware load for nvidia/580.95.05/gsp_ga10x.bin failed with error -2"
PROBE_FAILED = f"nvidia {CARD}: probe with driver nvidia failed with error -1"
NO_WAKE = "{}: Unable to change power state from D3cold to D0, device inaccessible"
CORRECTED = "{}: PCIe Bus Error: severity=Correctable, type=Data Link Layer, (Transmitter ID)"
AMD_FAULT = "nvidia {}: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000f address=0xf0000000 flags=0x0000]"
HEALTHY = [
    "iommu: Default domain type: Translated",
    "DMAR: Intel(R) Virtualization Technology for Directed I/O",
    f"pcieport {PORT}: AER: enabled with IRQ 122",
    "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
    f"nouveau {CARD}: Direct firmware load for nvidia/ga106/gsp/gsp-535.113.01.bin failed with error -2",
    f"nvidia {CARD}: enabling device (0000 -> 0003)",
    "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build",
    "nvidia-uvm: Loaded the UVM driver, major device number 511.",
    "r8169 0000:05:00.0 eth0: RTL8168h/8111h, XID 541, IRQ 137",
]


def init_failed(code):
    return f"{GPU} RmInitAdapter failed! ({code}:1200)"


@pytest.fixture
def host(facts_of):
    return lambda log, *faults, **changes: facts_of(simulator.load("twin", *faults, log=list(log), **changes))


@pytest.mark.parametrize(
    ("log", "code", "says"),
    [
        (
            [f"{GPU} GPU does not have the necessary power cables connected.", init_failed("0x24:0x1c")],
            "power_cable_missing",
            "connect every power socket",
        ),
        ([NO_FILE, init_failed("0x61:0x56")], "firmware_missing", "nvidia/580.95.05/gsp_ga10x.bin"),
        ([init_failed("0x61:0x0")], "firmware_missing", "initramfs"),
        (["NVRM: GPU0 _kgspBootGspRm: unexpected WPR2 already up", init_failed("0x24:0x40")], "gsp_failed", "30 sec"),
        ([HEARTBEAT, init_failed("0x62:0x65")], "gsp_failed", "did not start"),
        ([HEARTBEAT], "gsp_failed", "stopped answering"),
        (["NVRM: Can't find an IRQ for your NVIDIA card!", PROBE_FAILED], "card_lacks_interrupt", "pci=nomsi"),
        ([init_failed("0x11:0x45")], "card_lacks_interrupt", "MSI"),
        (
            ["NVRM: request_mem_region failed for 16M @ 0xf6000000.", f"nvidia: probe of {CARD} failed with error -1"],
            "card_memory_claimed",
            "/proc/iomem",
        ),
        (["NVRM: failed to copy vbios to system memory.", init_failed("0x30:0xffff")], "vbios_unreadable", "ROM"),
        ([init_failed("0x25:0x65")], "card_not_driven", "0x25:0x65:1200"),
        ([AMD_FAULT.format(CARD), init_failed("0x25:0x65")], "iommu_faults", "iommu=pt"),
    ],
)
def test_why_a_card_did_not_start(host, log, code, says):
    facts = host([*HEALTHY, *log], "not_started")
    assert faults_in(facts) == [code]
    check(told(facts, code), [says], ["dmesg", "Above 4G", "EPS"])
    assert says in explain_unusable_card(facts, {})


def test_a_failed_start_that_was_made_good_is_no_fault(host):
    assert faults_in(host([*HEALTHY, NO_FILE, init_failed("0x61:0x56")])) == []


def test_a_tesla_takes_another_plug(facts_of):
    log = ["NVRM: GPU 0000:02:00.0: GPU does not have the necessary power cables connected."]
    facts = facts_of(simulator.load("attic", "not_started", log=log))
    check(told(facts, "power_cable_missing"), ["Tesla P40 (0000:02:00.0)", "EPS"], ["GTX 1070"])


def test_a_silent_log_is_told_from_an_unread_one(host):
    facts = host(HEALTHY, "not_started")
    check(told(facts, "card_not_driven"), ["gives no reason"], ["as root"])
    facts["driver"]["complaints"] = None
    check(told(facts, "card_not_driven"), ["as root"], ["gives no reason"])


def test_the_log_is_read_after_nvidia_smi_has_made_the_driver_try(tmp_path):
    program, log = simulator.install(simulator.load("twin"), tmp_path), tmp_path / "var/log/kern.log"
    simulator.write(program, f"#!/bin/sh\necho '{NO_FILE}' >> {log}\necho No devices were found")
    assert faults_in({**Gatherer(tmp_path, str(program), str(log)).gather(), "toolkits": []}) == ["firmware_missing"]


def test_a_module_for_another_kernel(host):
    facts = host(["nvidia: disagrees about version of symbol module_layout"], fault="not_loaded")
    assert faults_in(facts) == ["module_incompatible"]


def with_xids(*codes, capability="8.6", flavour="open", driver="580.95.05", state="ok", text="details"):
    facts = gpu_host(capability, driver, flavour=flavour)
    for card in facts["cards"]:
        card["state"] = state
    log = "\n".join(f"NVRM: Xid (PCI:0000:00:00): {code}, pid=7, name=x, {text}" for code in codes)
    facts["driver"].update(state="ok", xid_events=kernel_log.xid_events(log))
    return facts


@pytest.mark.parametrize(
    ("codes", "severity", "says"),
    [
        ([31], "note", "Look at the program"),
        ([45], "note", "was stopped"),
        ([32], "warning", "riser"),
        ([48, 45, 154], "warning", "replace the card"),
        ([63], "warning", "set aside"),
        ([54], "warning", "power cable"),
        ([62], "warning", "halted"),
        ([68], "warning", "video"),
        ([74], "warning", "NVLink"),
        ([109], "warning", "hung"),
        ([120, 120], "warning", "2 times"),
        ([154], "warning", "recovery"),
        ([999], "warning", "catalogue"),
    ],
)
def test_each_kind_of_xid_has_its_own_advice(codes, severity, says):
    (finding,) = diagnose(with_xids(*codes))
    assert (finding["code"], finding["severity"]) == ("xid_event", severity)
    check(told(with_xids(*codes)), [says, f"Xid {codes[0]}"], ["cables, riser and cooling"])


def test_no_xid_is_in_two_kinds_and_every_text_can_be_filled_in():
    assert len(xid_kinds.KINDS) == sum(map(len, xid_kinds._KINDS))
    assert len({kind.fix for kind in xid_kinds.KINDS.values()}) == len(xid_kinds._KINDS)
    for code in xid_kinds.KINDS:
        check(told(with_xids(code, text="{x}")).replace("{x}", ""), [f"Xid {code} "], ["{", "not in the doctor's"])


@pytest.mark.parametrize(
    ("host", "says"),
    [
        ({"flavour": "proprietary"}, "This card can also run without the GSP"),
        ({"flavour": "open"}, "switch to it"),
        ({"capability": "12.0"}, None),
        ({"capability": "8.6 12.0"}, None),
        ({"driver": "615.71.09"}, None),
    ],
)
def test_the_gsp_is_turned_off_only_where_that_can_be_done(host, says):
    text = told(with_xids(119, **host), "xid_event")
    assert ("NVreg_EnableGpuFirmware=0" in text) == bool(says)
    check(text, ["another driver release", says or ""])


def test_the_gsp_is_named_under_another_xid_or_none(host, facts_of):
    check(told(with_xids(1, text="GSP task exception: load access fault")), ["the GSP, crashed"])
    assert faults_in(host([HEARTBEAT])) == ["gsp_failed"]
    assert faults_in(host([HEARTBEAT, f"NVRM: Xid (PCI:{CARD[:-2]}): 119, pid=1, name=x, Timeout"])) == ["xid_event"]
    two = facts_of(simulator.load("desk", log=[HEARTBEAT]))
    check(told(two, "gsp_failed"), ["driver: "], ["RTX", "NVreg"])


def test_only_an_xid_that_can_stop_a_card_is_blamed_for_its_loss():
    check(explain_unusable_card(with_xids(119, state="lost"), {}), ["GSP"], ["cables"])
    check(explain_unusable_card(with_xids(68, state="lost"), {}), ["is lost"], ["video"])
    assert faults_in(with_xids(79, 119, 154, state="lost")) == ["card_lost"]


def test_a_hung_nvidia_smi_is_explained_by_the_log(facts_of):
    log = [f"NVRM: Xid (PCI:{CARD[:-2]}): 119, pid=1, name=x, Timeout waiting for RPC from GSP!"]
    facts = facts_of(simulator.load("twin", "smi_hangs", log=log), timeout=1)
    assert faults_in(facts) == ["xid_event", "driver_unresponsive"]
    check(explain_unusable_card(facts, {}), ["GSP"], ["dmesg"])


@pytest.mark.parametrize(
    "line",
    [
        AMD_FAULT.format(CARD),
        "AMD-Vi: Event logged [IO_PAGE_FAULT device=01:00.0 domain=0x000f address=0xf0000000 flags=0x0000]",
        "DMAR: [DMA Write NO_PASID] Request device [01:00.0] fault addr 0xf0000000 [fault reason 0x05]",
        "DMAR: [DMA Read NO_PASID] Request device [0x01:0x00.0] fault addr 0xf0000000 [fault reason 0x06]",
    ],
)
def test_iommu_faults(host, line):
    check(told(host([*HEALTHY, line]), "iommu_faults"), ["Boot with iommu=pt", "garbage"])
    assert faults_in(host([line.replace("01:", "05:")])) == []


def test_passthrough_is_not_advised_twice(host):
    facts = host([AMD_FAULT.format(CARD)], files={"proc/cmdline": "ro iommu=pt"})
    check(told(facts, "iommu_faults"), ["turn the IOMMU off"], ["Boot with iommu=pt"])


@pytest.mark.parametrize(
    ("log", "codes", "says"),
    [
        ([CORRECTED.format(PORT)] * 30, ["pcie_errors"], f"30 corrected (AER) at the port {PORT}"),
        ([CORRECTED.format(f"{CARD[:-1]}1")] * 30, ["pcie_errors"], "30 corrected (AER) at 0000:01:00.1"),
        ([f"nvidia {CARD}: AER: PCIe Bus Error: severity=Uncorrected (Fatal)"], ["pcie_errors"], "1 uncorrected"),
        (
            [f"pcieport {PORT}: AER: Corrected error received: {CARD}", CORRECTED.format(CARD)] * 12,
            ["pcie_errors"],
            f"errors, 12 corrected (AER) at {CARD}.",
        ),
        ([CORRECTED.format(PORT)] * 2, [], "a few errors"),
        ([f"pcieport {PORT}: AER: Corrected error received: {DISK}", CORRECTED.format(DISK)] * 30, [], ""),
    ],
)
def test_pcie_errors_in_the_log(host, log, codes, says):
    facts = host(log)
    assert faults_in(facts) == codes
    assert says in told(facts)
    assert ("AER" in told(facts)) == bool(says)


def test_pcie_errors_further_up_and_in_the_counters(host):
    counters = {f"sys/bus/pci/devices/{PORT}/aer_dev_correctable": "RxErr 900\nBadTLP 3\nTOTAL_ERR_COR 901"}
    facts = host([], "narrow_switch", files=counters)
    assert facts["cards"][0]["bus"]["ports"] == ["0000:e2:00.0", "0000:e1:00.0", PORT]
    assert faults_in(facts) == ["pcie_errors"]
    check(told(facts), ["901 corrected", "(Gen2)"])


def test_a_narrow_slot_is_no_fault(facts_of):
    scenario = simulator.load("twin")
    scenario["cards"][0]["link"].update(width=4, slot_width=4)
    facts = facts_of(scenario)
    assert faults_in(facts) == []
    check(told(facts, "link_narrow"), ["has only x4"], ["Reseat"])
    assert faults_in(facts_of(scenario, expected_links={CARD: {"width": 16}})) == ["link_narrow"]


@pytest.mark.parametrize(
    "line", [NO_WAKE.format(PORT), f"nvidia {CARD}: can't change power state from D3cold to D0 (config space)"]
)
def test_a_card_that_does_not_wake(host, line):
    facts = host([line], "lost_card")
    assert faults_in(facts) == ["card_did_not_wake", "card_lost"]
    check(told(facts), ["NVreg_DynamicPowerManagement=0", "Power the host off"], ["cables", "riser"])
    assert faults_in(host([FELL_OFF, line], "lost_card")) == ["card_lost"]


def test_a_refused_suspend(host):
    facts = host([f"{GPU} PreserveVideoMemoryAllocations module parameter is set. System Power Management attempted"])
    assert faults_in(facts) == ["suspend_refused"]


EVIDENCE = [
    NO_FILE,
    init_failed("0x61:0x56"),
    NO_WAKE.format(PORT),
    AMD_FAULT.format(CARD),
    CORRECTED.format(PORT),
    FELL_OFF,
]


def reading(log, addresses=(CARD, PORT)):
    counts = {key: count for key, count in bus.read_bus_log(log).counts.items() if key[1] in addresses}
    entries = (*kernel_log.driver_complaints(log), *kernel_log.xid_events(log))
    return counts, [entry for entry in entries if entry["address"] in addresses]


def test_prefixes_and_the_lines_of_other_devices_change_no_reading():
    chance, wanted = random.Random(12), reading("\n".join(EVIDENCE))
    assert (len(wanted[0]), len(wanted[1])) == (3, 3)
    others = [line.replace("0000:01:", "0000:41:").replace("0000:e0:", "0000:40:") for line in EVIDENCE[:-1]] + HEALTHY
    prefixes = ["", "[  12.345678] ", "Jan 01 10:11:12 attic kernel: ", "2026-01-01T10:11:12.5+01:00 attic kernel: "]
    for _ in range(200):
        lines = [noise for line in EVIDENCE for noise in (*chance.choices(others, k=chance.randrange(5)), line)]
        prefix = chance.choice(prefixes)
        assert reading(chance.choice(["\n", "\r\n"]).join(prefix + line for line in lines)) == wanted


def test_garbled_lines_are_read_or_passed_over():
    chance, facts, codes = random.Random(13), with_xids(state="no_driver"), set()
    facts["cards"][0]["address"] = CARD
    for _ in range(500):
        log = "\n".join(chance.sample([*EVIDENCE, HEARTBEAT, PROBE_FAILED], 3))
        start = chance.randrange(len(log))
        log = log[:start] + chance.choice(["", "\0", "{", "9" * 50, "\n", "NVRM:"]) + log[start + chance.randrange(9) :]
        assert all(count > 0 for count in bus.read_bus_log(log).counts.values())
        facts["driver"].update(complaints=kernel_log.driver_complaints(log), xid_events=kernel_log.xid_events(log))
        codes.add(faults_in(facts)[0])
    assert codes >= {"firmware_missing", "gsp_failed", "xid_event", "card_not_driven"}


@pytest.mark.parametrize(
    "unit",
    [
        CORRECTED.format(PORT) + "\n",
        HEARTBEAT + "\n",
        "NVRM: Xid (" + "0" * 900 + "\n",
        "rejected Loading of module with ",
    ],
    ids=["link", "gsp", "digits", "one line"],
)
def test_a_flood_is_read_in_bounded_time_and_hides_neither_end(tmp_path, unit):
    (tmp_path / "log").write_text(f"{NO_FILE}\n{unit * (OUTPUT_LIMIT // len(unit) + 9000)}\n{FELL_OFF}\n")
    started = time.process_time()
    _, entries = reading(log_text.read_log(str(tmp_path / "log"), 20))
    assert time.process_time() - started < 20
    assert [entry.get("kind") or entry["code"] for entry in entries] == ["firmware_missing", 79]
