"""The governor's turns, with NVIDIA's binding over the simulated library."""

import ctypes
import json

import pytest

from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import metrics, servers
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.files import Files
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.governor import Governor, fail_safe
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.nvml import Cards
from tests.benchmarks.cooling import lay_out_host
from tests.simulator import nvml, write


@pytest.fixture
def turns(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(folder := nvml.binding())
    monkeypatch.setenv("SIMULATED_NVML", str(tmp_path / "nvml"))
    monkeypatch.setattr("pynvml.nvmlLib", ctypes.CDLL(str(folder / "libnvidia-ml.so.1")))

    def turns(mode, count, **values):
        lay_out_host(tmp_path, 1, mode)
        write(tmp_path / "etc/gpufleet/llama-server/a.json", json.dumps({"cards": ["GPU-0"]}))
        nvml.set_values(tmp_path / "nvml", "GPU-0", **values)
        governor = Governor(Files(tmp_path), Cards(tmp_path), print)
        return [governor.turn(1) for _ in range(count)][-1]

    return turns


@pytest.mark.parametrize(
    ("mode", "values", "alerts"), [("observe", {}, []), ("control", {"refuses": 1}, ["fans", "power"])]
)
def test_a_card_that_is_only_observed_is_still_stopped(turns, tmp_path, mode, values, alerts):
    report = turns(mode, 3, celsius=91, **values)
    assert [(tmp_path / "nvml/GPU-0" / name).read_text() for name in ("limit", "fan")] == ["170000\n", "0\n"]
    assert report["instances"] == {"a": "stopped"}
    assert {f"{name}_refused" for name in alerts} == set(report["cards"]["GPU-0"]["alerts"]) - {"airflow"}
    assert 'gpufleet_cooling_level{uuid="GPU-0",card="NVIDIA card"} 4.0' in metrics.as_metrics(report)


@pytest.mark.parametrize(("busy", "session"), [(0, "0\n"), (97, "1\n")])
def test_an_idle_driver_is_released(turns, tmp_path, busy, session):
    turns("control", 2, busy=busy)
    assert (tmp_path / "nvml/open").read_text() == session


def test_a_crash_does_not_release_a_hot_card(turns, tmp_path):
    turns("control", 3, celsius=91)
    fail_safe(files := Files(tmp_path), lambda: Cards(tmp_path), print)
    assert [(tmp_path / "nvml/GPU-0" / name).read_text() for name in ("limit", "fan")] == ["100000\n", "0\n"]
    assert "too hot" in servers.objection(files.config(), files.state(), ["GPU-0"])
    assert turns("control", 3, celsius=50)["instances"] == {"a": "stopped"}  # it has yet to rest
