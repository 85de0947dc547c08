"""gpu_probe through Ansible over the simulated driver library, and its PTX through the real assembler."""

import json

import pytest

from ansible_collections.gpufleet.lab.plugins.module_utils._probe.kernels import kernels_for
from tests import simulator
from tests.rig.cache import cuda_13_3, run
from tests.rig.nvidia_repository import compile_libcuda
from tests.support import ansible


@pytest.mark.parametrize(("capability", "count"), [((7, 5), 3), ((8, 6), 4), ((12, 0), 4)])
def test_the_kernels_assemble(tmp_path, capability, count):
    kernels = kernels_for(capability)
    assert len(kernels) == count
    for kernel in kernels:
        (tmp_path / "k.ptx").write_text(kernel.ptx)
        run(
            cuda_13_3() / "bin/ptxas",
            f"-arch=sm_{capability[0]}{capability[1]}",
            "k.ptx",
            "-o",
            "k.cubin",
            cwd=tmp_path,
        )


@pytest.fixture
def probe(tmp_path):
    def probe(scenario, rates, *words, **options):
        """The last card's facts after the probe."""
        compile_libcuda(tmp_path / "libcuda.so.1")
        program = simulator.install(scenario, tmp_path)
        arguments = {"root": tmp_path, "nvidia_smi": program, "kernel_log": tmp_path / "var/log/kern.log", "warm_up": 0}
        arguments = json.dumps({**arguments, "cards": [scenario["cards"][-1]["address"]], **options}, default=str)
        words = ("localhost", "-m", "gpufleet.lab.gpu_probe", "-a", arguments, *words)
        output = ansible(
            "ansible",
            *words,
            LD_LIBRARY_PATH=str(tmp_path),
            SIMULATED_CARD=rates,
            ANSIBLE_CALLBACK_RESULT_FORMAT="json",
        ).output
        result = json.loads(output.partition("SUCCESS => ")[2] or pytest.fail(output))
        assert (result["changed"], len(result["cards"])) == (False, 1)
        return result["ansible_facts"]["gpu"]["cards"][-1]

    return probe


def test_a_measurement_outranks_the_log(probe):
    card = probe(simulator.load("desk"), "51 25.5 12.7 24")
    assert card["probe"]["tflops"] == {"fp16": 51, "fp16_fp32": 25.5, "bf16": 25.5, "fp32": 12.7}
    assert card["probe"]["copy_gb_per_s"] == {"to_card": 24, "from_card": 24}
    assert (card["probe"]["verdict"], card["unlock"]["state"], card["unlock"]["evidence"]) == (
        "capped",
        "capped",
        "probe",
    )
    assert (card["probe"]["link"]["generation_at_least"], card["link"]["state"]) == (4, "full")


@pytest.mark.parametrize(("rates", "state"), [("51 50 12.7 3", "unlocked"), ("51 40 12.7 3", "failed")])
def test_only_a_clear_ratio_overrules_a_failure(probe, rates, state):
    card = probe(simulator.load("desk", "unlock_timeout"), rates)
    assert (card["unlock"]["state"], card["link"]["state"]) == (state, "slow")


@pytest.mark.parametrize(
    ("rates", "verdict", "proven"), [("9 9 18.2 1.6", "unlocked", True), ("9 9 0.72 0.8", "capped", False)]
)
def test_a_cmp_90hx_is_judged_by_fp32_and_its_gen2_by_the_copy(probe, rates, verdict, proven):
    card = probe(simulator.load("rack"), rates)
    assert (card["probe"]["verdict"], card["probe"]["link"]["proven"], card["unlock"]["gen2"]) == (
        verdict,
        proven,
        proven,
    )


def test_pascal_has_no_matrix_rates(probe):
    found = probe(simulator.load("attic"), "1 1 11.7 12")["probe"]
    assert (found["tflops"]["fp16"], found["tflops"]["fp32"], found["verdict"]) == (None, 11.7, "undecided")


@pytest.mark.parametrize(
    ("faults", "rates", "words", "phrase"),
    [
        (["busy"], "crash", [], "in use"),
        (["throttling"], "crash", [], "temperature limit"),
        ([], "crash", ["--check"], "check mode"),
        ([], "crash", [], "crashed"),
        ([], "none", [], "cuInit failed with error 100"),
    ],
)
def test_cards_that_are_not_measured(probe, faults, rates, words, phrase):
    card = probe(simulator.load("desk", *faults), rates, *words)
    assert phrase in card["probe"]["reason"]
    assert (card["probe"]["measured"], card["unlock"]["evidence"]) == (False, "kernel_log")


def test_a_busy_card_is_measured_when_told_but_not_judged(probe):
    found = probe(simulator.load("desk", "busy"), "51 25 12 24", force=True)["probe"]
    assert (found["measured"], found["verdict"]) == (True, "undecided")
