"""The speed of the build in service, on a 7.24 B Llama with random Q4_0 weights. The last line is one JSON object."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.random_model import LAYERS, write_model

SETTINGS = {"ubatch_512": ("512", "off"), "ubatch_512_flash": ("512", "on"), "ubatch_2048_flash": ("2048", "on")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="/opt/gpufleet/llama.cpp/current/bin/llama-bench")
    parser.add_argument("--layers", type=int, default=LAYERS, help="fewer, for a card with under 6 GB")
    parser.add_argument("--prompt", default="4096")
    parser.add_argument("--reply", default="128")
    options, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        write_model(model := Path(folder, "random.gguf"), options.layers)
        for name, (ubatch, flash) in SETTINGS.items():
            words = ["-m", model, "-p", options.prompt, "-n", options.reply, "-ub", ubatch, "-fa", flash, "-r", "3"]
            output = subprocess.check_output([options.binary, *words, "-o", "json"], timeout=3600)
            prefill, decode = json.loads(output)
            results[name] = {"prefill": round(prefill["avg_ts"], 1), "decode": round(decode["avg_ts"], 1)}
    print(json.dumps({"card": decode["gpu_info"], "parameters": decode["model_n_params"], **results}))


if __name__ == "__main__":
    main()
