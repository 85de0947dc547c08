"""The speed of the build in service, on a 7.24 B Llama with random Q4_0 weights. The last line is one JSON object."""

import argparse
import json
import math
import random
import struct
import subprocess
import tempfile
from pathlib import Path

WIDTH, FEED_FORWARD, KV_WIDTH, VOCABULARY = 4096, 14336, 1024, 32000
SETTINGS = {"ubatch_512": ("512", "off"), "ubatch_512_flash": ("512", "on"), "ubatch_2048_flash": ("2048", "on")}


def shapes(layers):
    yield from {"token_embd": (WIDTH, VOCABULARY), "output": (WIDTH, VOCABULARY), "output_norm": (WIDTH,)}.items()
    block = {"attn_norm": (WIDTH,), "attn_q": (WIDTH, WIDTH), "attn_k": (WIDTH, KV_WIDTH), "attn_v": (WIDTH, KV_WIDTH)}
    block |= {"attn_output": (WIDTH, WIDTH), "ffn_norm": (WIDTH,), "ffn_down": (FEED_FORWARD, WIDTH)}
    block |= {"ffn_gate": (WIDTH, FEED_FORWARD), "ffn_up": (WIDTH, FEED_FORWARD)}
    yield from ((f"blk.{layer}.{name}", shape) for layer in range(layers) for name, shape in block.items())


def string(text):
    return struct.pack("<Q", len(text)) + text.encode()


def field(value):
    if isinstance(value, str):
        return struct.pack("<I", 8) + string(value)
    return struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value)


def write_model(path, layers):
    fields = {"context_length": 32768, "embedding_length": WIDTH, "feed_forward_length": FEED_FORWARD}
    fields |= {"block_count": layers, "vocab_size": VOCABULARY, "attention.layer_norm_rms_epsilon": 1e-5}
    fields |= {"attention.head_count": 32, "attention.head_count_kv": 8, "rope.dimension_count": 128}
    fields = {f"llama.{key}": value for key, value in fields.items()}
    fields |= {"general.architecture": "llama", "tokenizer.ggml.model": "no_vocab"}
    chance = random.Random(0)
    # A prime number of blocks, so that no two rows of a tensor are alike.
    pool = (
        b"".join(struct.pack("<e", chance.choice((-0.002, 0.002))) + chance.randbytes(16) for _ in range(100_003)) * 42
    )

    tensors = list(shapes(layers))
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(fields))
    header += b"".join(string(key) + field(value) for key, value in fields.items())
    contents, offset = [], 0
    for name, shape in tensors:
        quantised = len(shape) == 2
        content = memoryview(pool)[: math.prod(shape) // 32 * 18] if quantised else struct.pack("<f", 1) * WIDTH
        header += string(f"{name}.weight") + struct.pack(
            f"<I{len(shape)}QIQ", len(shape), *shape, 2 * quantised, offset
        )
        contents.append(content)
        offset += len(content)
    with path.open("wb") as file:
        file.writelines([header, bytes(-len(header) % 32), *contents])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="/opt/gpufleet/llama.cpp/current/bin/llama-bench")
    parser.add_argument("--layers", type=int, default=32, help="fewer, for a card with under 6 GB")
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
