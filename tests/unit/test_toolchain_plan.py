import random

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._core.errors import FleetError
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda import packages
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.plan import toolchain_plan
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.planner import ToolchainEvidence
from ansible_collections.gpufleet.lab.plugins.module_utils._cuda.steps import next_step
from tests import simulator
from tests.rig.cache import REPOSITORY
from tests.support import gpu_host, refused


def choice(plan):
    return plan["toolkit"]["version"], plan["toolkit"]["source"]


def test_desk_uses_the_installed_13_3_and_not_the_nvcc_on_path(facts_of):
    plan = toolchain_plan(facts_of("desk"))
    assert choice(plan) == ("13.3.73", "installed")
    assert plan["toolkit"]["nvcc"] == "/usr/local/cuda-13.3/bin/nvcc"
    assert plan["architectures"] == ["86-real", "120a-real"]
    assert (plan["host_compiler"]["major"], plan["cuda_flags"]) == (13, [])
    assert "The nvcc on PATH (/usr/bin/nvcc, 12.0.140) is not used" in " ".join(plan["reasons"])


def test_attic_gets_12_9_from_conda_and_is_told_why(facts_of):
    plan = toolchain_plan(facts_of("attic"))
    assert choice(plan) == ("12.9", "conda")
    assert (plan["architectures"], plan["cuda_flags"]) == (["61-real"], [])
    assert "debian13 repository has no fitting toolkit" in " ".join(plan["reasons"])


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        (gpu_host("8.6 12.0", system="ubuntu 24.04"), ("13.1", "nvidia")),  # not 13.2, the driver's own
        (gpu_host("12.0", toolkits=["13.2.78"], system="ubuntu 24.04"), ("13.1", "nvidia")),
        (gpu_host("12.0", toolkits=["13.2.86"]), ("13.2.86", "installed")),
        (gpu_host("12.0", system="ubuntu 26.04"), ("13.3", "nvidia")),
        (gpu_host("8.6", toolkits=["12.4.131", "13.3.73"]), ("12.4.131", "installed")),
        (gpu_host("6.1 8.6", "580.95.05", ["13.0.88"], system="debian 12"), ("12.9", "nvidia")),
        (gpu_host("8.6", "535.261.03", ["12.8.93"], gccs=[12], system="debian 12"), ("12.3", "nvidia")),
        (gpu_host("8.6", "570.124.06", ["13.0.88"], system="ubuntu 24.04"), ("12.8", "nvidia")),
        (gpu_host("3.7", "470.256.02", system="ubuntu 22.04"), ("11.7", "nvidia")),
        (gpu_host("8.6", system="arch"), ("13.1", "conda")),
        (gpu_host("8.6", system="el 10"), ("13.1", "conda")),  # its key has no known fingerprint
        (gpu_host("6.1", "580.95.05", ["12.9.86"], gccs=[16], system="fedora 44"), ("12.9", "conda")),
        (gpu_host("8.6", None), ("13.0", None)),
        (gpu_host("10.7", None), ("13.4", None)),
    ],
)
def test_choices(gpu, expected):
    assert choice(toolchain_plan(gpu)) == expected


def test_a_gcc_that_is_too_new_gets_an_older_one_beside_it():
    compiler = toolchain_plan(gpu_host("8.6", toolkits=["12.4.131"], gccs=[14], system="debian 13"))["host_compiler"]
    assert (compiler["major"], compiler["installed"], compiler["package"]) == (13, False, "g++-13")


@pytest.mark.parametrize(
    ("toolkit", "glibc", "clash"),
    [("12.9.86", "2.40", False), ("12.9.86", "2.41", True), ("13.0.88", "2.41", False), ("13.1.115", "2.42", True)],
)
def test_glibc_clash(toolkit, glibc, clash):
    flags = toolchain_plan(gpu_host("8.6", toolkits=[toolkit], glibc=glibc))["cuda_flags"]
    assert flags == (["-isystem", f"/usr/local/cuda-{toolkit[:4]}/targets/x86_64-linux/include"] if clash else [])


@pytest.mark.parametrize(
    ("gpu", "phrases"),
    [
        (gpu_host("6.1 12.0", "580.95.05"), ["Card 6.1", "Card 12.0", "can load only one"]),
        (gpu_host("6.1", "595.58.03"), ["Card 6.1", "last branch is 580"]),
        (gpu_host("6.1", "580.95.05", flavour="open"), ["Card 6.1", "needs the proprietary kernel module"]),
        (gpu_host("12.0", "550.163.01"), ["Card 12.0", "first branch is 570"]),
        (gpu_host("3.0", "470.256.02"), ["Card 3.0", "too old"]),
        (gpu_host("3.5 8.9", None, system="debian 13"), ["No CUDA toolkit"]),
        ({"cards": [{"device_id": "ffff"}]}, ["compute capability", "unknown"]),
    ],
)
def test_impossible_hosts(gpu, phrases):
    with refused(*phrases):
        toolchain_plan(gpu)


@pytest.mark.parametrize(
    ("overrides", "phrases"),
    [
        ({"toolkit": "12.0"}, ["cuda_toolchain_toolkit", "Card 12.0", "needs CUDA 12.8"]),
        ({"toolkit": 12.10}, ["quote versions"]),
        ({"toolkit": "13.2.78"}, ["miscompiles"]),
        ({"toolkit": "/opt/nowhere"}, ["No such toolkit"]),
        ({"toolkit": "newest"}, ["must be a version"]),
        ({"host_compiler": 16, "toolkit": "13.3"}, ["works with GCC 8 to 15"]),
        ({"host_compiler": "/usr/bin/clang++"}, ["not a g++"]),
        ({"architectures": "86-real;89-real"}, ["Card 12.0", "Add 120a-real"]),
        ({"architectures": [86, 89], "toolkit": "13.3"}, ["refuse its PTX", "Card 12.0"]),  # the founding failure
        ({"architectures": ["native"]}, ["not a CUDA architecture"]),
        ({"architectures": "61;86;120", "toolkit": 13}, ["last toolkit is CUDA 12.9"]),
        ({"cuda_flags": "-O2 -allow-unsupported-compiler"}, ["Remove -allow-unsupported-compiler"]),
        ({"source": "apt"}, ["cuda_toolchain_source"]),
        ({"toolkt": "13.3"}, ["Did you mean 'toolkit'"]),
    ],
)
def test_overrides_that_cannot_work(overrides, phrases):
    with refused(*phrases):
        toolchain_plan(gpu_host("8.6 12.0", toolkits=["12.0.140", "13.3.73"]), overrides)


def test_overrides_as_people_type_them():
    overrides = {"toolkit": 12.9, "host_compiler": "gcc-12", "architectures": "8.6, 120", "source": "conda-forge"}
    plan = toolchain_plan(gpu_host("8.6 12.0", toolkits=["13.3.73"], system="debian 12"), overrides)
    assert plan["toolkit"]["root"] == "/opt/gpufleet/cuda/12.9-gcc12"
    assert plan["architectures"] == ["86", "120a"]


def test_what_is_newer_than_the_tables_is_left_to_nvcc():
    gpu = gpu_host("13.0", "650.10", ["13.5.37", "14.0.12"], gccs=[17])
    gpu["driver"]["cuda"] = "14.0"
    gpu["toolkits"][0]["capabilities"] = ["12.0"]
    gpu["toolkits"][1].update(capabilities=["12.0", "13.0"], max_gcc=17)
    plan = toolchain_plan(gpu)
    assert (choice(plan), plan["architectures"]) == (("14.0.12", "installed"), ["130-real"])
    assert plan["host_compiler"]["major"] == 17
    del gpu["toolkits"][1]
    with refused("nvcc --list-gpu-code"):
        toolchain_plan(gpu)


def test_the_repository_outranks_the_tables():
    gpu = gpu_host("8.6", system="debian 12")
    assert choice(toolchain_plan(gpu, {}, ToolchainEvidence(nvidia_offers=["13.2.78", "13.3.73"]))) == (
        "13.3",
        "nvidia",
    )
    assert choice(toolchain_plan(gpu, {}, ToolchainEvidence(nvidia_offers=[]))) == ("13.1", "conda")


def test_no_card_means_no_toolkit():
    assert toolchain_plan({})["toolkit"] is None
    assert toolchain_plan({"cards": [{"state": "passthrough"}]})["architectures"] == []
    assert toolchain_plan(gpu_host("3.0 8.6"), {"ignored_cards": ["00:00.0"]})["architectures"] == ["86-real"]


def test_a_toolkit_that_fails_its_trial_is_passed_over():
    def trial(plan, flags):
        return "no cuBLAS" if plan["toolkit"]["version"] == "13.1.115" else None

    result = next_step(gpu_host("8.6", toolkits=["13.0.88", "13.1.115"]), {}, None, [], trial)
    assert (result["step"], choice(result["plan"])) == ("ready", ("13.0.88", "installed"))
    assert "no cuBLAS" in " ".join(result["plan"]["reasons"])


def test_a_step_is_never_taken_twice():
    gpu = gpu_host("8.6", system="arch")
    first = next_step(gpu, {}, None, [], None)
    with refused("still unusable"):
        next_step(gpu, {}, None, [first["key"]], None)


def test_a_card_without_a_driver_stops_the_role(facts_of):
    with refused("0000:01:00.0", "no working driver", "gpufleet_ignored_cards"):
        next_step(facts_of(simulator.load("desk", "no_driver")), {}, None, [], None)


def test_a_repository_that_the_owner_added_is_noticed(tmp_path):
    line = "deb https://mirror.invalid/repos/debian12/x86_64/ /"
    for name, text in {"cuda.list": line, "off.list": f"# {line}", "gpufleet-cuda.sources": line}.items():
        simulator.write(tmp_path / "etc/apt/sources.list.d" / name, text)
    assert packages.other_sources(tmp_path, "debian12/x86_64") == [f"{tmp_path}/etc/apt/sources.list.d/cuda.list"]
    ours = (REPOSITORY / "roles/nvidia_repository/templates/apt-source.j2").read_text()
    ours = ours.replace("{{ __nvidia_repository_url }}", "https://a.invalid/repos/debian12/x86_64")
    simulator.write(tmp_path / "etc/apt/sources.list.d/gpufleet-cuda.sources", ours)
    assert packages.is_superseded(tmp_path)


# Written out again here, so that a slip in the product's tables cannot also pass the test.
SPAN = {"5.2": (0, 12.9), "6.1": (0, 12.9), "7.5": (0, 99), "8.6": (0, 99), "8.9": (11.8, 99), "12.0": (12.8, 99)}
DRIVERS = {
    "470.256.02": 11.4,
    "535.261.03": 12.2,
    "550.163.01": 12.4,
    "580.95.05": 13.0,
    "595.84": 13.2,
    "620.70": 13.5,
}
BUILDS = ["11.5.119", "11.8.89", "12.0.140", "12.4.131", "12.9.86", "13.0.88", "13.2.51", "13.2.86", "13.5.37"]
MAX_GCC = [(13.4, 16), (13.0, 15), (12.8, 14), (12.4, 13), (12.0, 12), (0, 11)]
SYSTEMS = [None, "debian 12", "debian 13", "ubuntu 22.04", "ubuntu 26.04", "el 9", "fedora 44", "arch"]


def test_every_plan_keeps_the_rules_or_is_a_refusal_that_names_one():
    chance, accepted, refusals = random.Random(2), 0, []
    for _ in range(1500):
        cards, driver = chance.sample(list(SPAN), chance.randint(1, 3)), chance.choice(list(DRIVERS))
        toolkits, gccs = chance.sample(BUILDS, chance.randint(0, 3)), chance.sample(range(11, 17), chance.randint(0, 2))
        glibc = chance.choice(["2.35", "2.39", "2.41", "2.43"])
        try:
            plan = toolchain_plan(gpu_host(" ".join(cards), driver, toolkits, gccs, glibc, chance.choice(SYSTEMS)))
        except FleetError as error:
            refusals.append(str(error))
            continue
        accepted += 1
        version, release = plan["toolkit"]["version"], float(plan["toolkit"]["version"][:4])
        assert all(SPAN[card][0] <= release <= SPAN[card][1] for card in cards)
        assert set(plan["architectures"]) == {f"{card.replace('.', '')}{'a' * (card == '12.0')}-real" for card in cards}
        assert 11.7 <= release < int(DRIVERS[driver]) + 1
        assert release < 12.8 or DRIVERS[driver] >= 12.4
        assert version != "13.2.51"
        assert plan["host_compiler"]["major"] <= next(limit for first, limit in MAX_GCC if release >= first)
        clash = float(glibc) >= (2.41 if release < 13 else 2.42 if release < 13.2 else 9)
        assert ("-isystem" in plan["cuda_flags"]) == (clash and plan["toolkit"]["source"] != "conda")
    assert accepted > 500
    assert all("Card " in refusal or "driver " in refusal for refusal in refusals)
