"""Write a 7.24 B Llama with random Q4_0 weights, to measure or tune on a host that cannot download a model."""

import argparse
import math
import random
import struct
from pathlib import Path

LAYERS, WIDTH, VOCABULARY = 32, 4096, 32000
# GGUF's kinds of token.
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6


def shapes(layers, width):
    yield from {"token_embd": (width, VOCABULARY), "output": (width, VOCABULARY), "output_norm": (width,)}.items()
    block = {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (width, width // 4),
        "attn_v": (width, width // 4),
    }
    block |= {"attn_output": (width, width), "ffn_norm": (width,), "ffn_down": (width * 7 // 2, width)}
    block |= {"ffn_gate": (width, width * 7 // 2), "ffn_up": (width, width * 7 // 2)}
    yield from ((f"blk.{layer}.{name}", shape) for layer in range(layers) for name, shape in block.items())


def tokenizer():
    """llama-bench needs none, but llama-server does. Text is read byte by byte, and the other tokens are filler."""
    tokens = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL} | {f"<0x{byte:02X}>": BYTE for byte in range(256)}
    tokens |= {f"\u2581w{number}": NORMAL for number in range(VOCABULARY - len(tokens))}
    return {"model": "llama", "tokens": list(tokens), "token_type": list(tokens.values())}


def string(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def field(value):
    if isinstance(value, list) and isinstance(value[0], str):
        return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(string, value))
    if isinstance(value, list):
        return struct.pack(f"<IIQ{len(value)}i", 9, 5, len(value), *value)
    if isinstance(value, str):
        return struct.pack("<I", 8) + string(value)
    return struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value)


def write_model(path, layers, width=WIDTH, architecture="llama"):
    fields = {"context_length": 32768, "embedding_length": width, "feed_forward_length": width * 7 // 2}
    fields |= {"block_count": layers, "vocab_size": VOCABULARY, "attention.layer_norm_rms_epsilon": 1e-5}
    fields |= {
        "attention.head_count": width // 128,
        "attention.head_count_kv": width // 512,
        "rope.dimension_count": 128,
    }
    fields = {f"llama.{key}": value for key, value in fields.items()}
    fields |= {"general.architecture": architecture} | {
        f"tokenizer.ggml.{key}": value for key, value in tokenizer().items()
    }
    chance = random.Random(0)
    # A prime number of blocks, so that no two rows of a tensor are alike.
    pool = (
        b"".join(struct.pack("<e", chance.choice((-0.002, 0.002))) + chance.randbytes(16) for _ in range(100_003)) * 42
    )

    tensors = list(shapes(layers, width))
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(fields))
    header += b"".join(string(key) + field(value) for key, value in fields.items())
    contents, offset = [], 0
    for name, shape in tensors:
        quantised = len(shape) == 2
        content = memoryview(pool)[: math.prod(shape) // 32 * 18] if quantised else struct.pack("<f", 1) * width
        header += string(f"{name}.weight") + struct.pack(
            f"<I{len(shape)}QIQ", len(shape), *shape, 2 * quantised, offset
        )
        contents.append(content)
        offset += len(content)
    with path.open("wb") as file:
        file.writelines([header, bytes(-len(header) % 32), *contents])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--layers", type=int, default=LAYERS, help="fewer, for a card with under 6 GB")
    parser.add_argument("--width", type=int, default=WIDTH, choices=[512, 1024, 2048, 4096])
    options = parser.parse_args()
    if options.path.exists() or not options.path.parent.is_dir():
        parser.error(f"{options.path}: name a new file, in a folder that exists.")
    if options.layers < 1:
        parser.error("--layers must be 1 or more.")
    write_model(options.path, options.layers, options.width)


if __name__ == "__main__":
    main()
