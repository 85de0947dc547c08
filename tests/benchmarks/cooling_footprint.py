"""The governor's own cost: eight busy cards for a day, one turn for each second, without the pauses."""

import json
import os
import re
import sys
import time
from pathlib import Path

from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling import metrics, nvml
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.files import Files
from ansible_collections.gpufleet.lab.roles.gpu_cooling.files.gpufleet_cooling.governor import Governor

TURNS = 86400


def megabytes():
    return round(int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024, 1)


def main(root):
    governor, samples = Governor(Files(root), nvml.Cards(root), lambda line: None), []
    for turn in range(TURNS):
        if turn % 10 == 0:
            for uuid in governor.cards:
                (Path(os.environ["SIMULATED_NVML"]) / uuid / "celsius").write_text(str(66 + turn // 600 % 14))
        report = governor.turn(1)
        if turn % 15 == 0:
            metrics.as_metrics(report)
        if turn % 3600 == 3599:
            samples.append(megabytes())
    cost = {"percent_of_a_core": round(100 * time.process_time() / TURNS, 2)}
    print(json.dumps({**cost, "megabytes_after_an_hour": samples[0], "megabytes_after_a_day": samples[-1]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
