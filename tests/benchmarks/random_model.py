"""Write a model with random Q4_0 weights, to measure or tune on a host that cannot download one."""

import argparse
import math
import random
import struct
from dataclasses import dataclass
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


def tokenizer(vocabulary):
    """llama-bench needs none, but llama-server does. Text is read byte by byte, and the other tokens are filler."""
    tokens = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL} | {f"<0x{byte:02X}>": BYTE for byte in range(256)}
    tokens |= {f"\u2581w{number}": NORMAL for number in range(vocabulary - len(tokens))}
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


def write_model(path, layers, width=WIDTH, architecture="llama", template=None):
    fields = {"context_length": 32768, "embedding_length": width, "feed_forward_length": width * 7 // 2}
    fields |= {"block_count": layers, "vocab_size": VOCABULARY, "attention.layer_norm_rms_epsilon": 1e-5}
    fields |= {
        "attention.head_count": width // 128,
        "attention.head_count_kv": width // 512,
        "rope.dimension_count": 128,
    }
    fields = {f"llama.{key}": value for key, value in fields.items()}
    fields |= {"tokenizer.chat_template": template} if template else {}
    write_gguf(path, architecture, fields, dict(shapes(layers, width)), VOCABULARY)


@dataclass(frozen=True)
class Mixture:
    """By default it has the shape of Qwen3-30B-A3B, and takes 17 GB."""

    layers: int = 48
    width: int = 2048
    experts: int = 128
    expert_width: int = 768
    used: int = 8
    vocabulary: int = 151_936
    predicts: bool = False

    def shapes(self):
        width, inner, experts = self.width, self.expert_width, self.experts
        block = dict.fromkeys(("attn_norm", "ffn_norm"), (width,)) | dict.fromkeys(
            ("attn_q_norm", "attn_k_norm"), (128,)
        )
        block |= {"attn_q": (width, 2 * width), "attn_output": (2 * width, width), "ffn_gate_inp": (width, experts)}
        block |= dict.fromkeys(("attn_k", "attn_v"), (width, width // 4))
        block |= dict.fromkeys(("ffn_gate_exps", "ffn_up_exps"), (width, inner, experts))
        block |= {"ffn_down_exps": (inner, width, experts)}
        tensors = dict.fromkeys(("token_embd", "output"), (width, self.vocabulary)) | {"output_norm": (width,)}
        tensors |= {
            f"blk.{n}.{name}": shape for n in range(self.layers + self.predicts) for name, shape in block.items()
        }
        extra = dict.fromkeys(("enorm", "hnorm", "shared_head_norm"), (width,)) | {"eh_proj": (2 * width, width)}
        return tensors | {f"blk.{self.layers}.nextn.{name}": shape for name, shape in extra.items() if self.predicts}

    def write(self, path, sparse=False):
        """A sparse file has no weights, and serves for estimates alone."""
        # The two have the same tensors, and llama.cpp knows prediction layers only in the second.
        architecture = "mellum" if self.predicts else "qwen3moe"
        fields = {"context_length": 40960, "embedding_length": self.width, "block_count": self.layers + self.predicts}
        fields |= {"feed_forward_length": 3 * self.width, "expert_feed_forward_length": self.expert_width}
        fields |= {"expert_count": self.experts, "expert_used_count": self.used}
        attention = {"head_count": self.width // 64, "head_count_kv": self.width // 512, "layer_norm_rms_epsilon": 1e-6}
        fields |= {
            f"attention.{key}": value for key, value in (attention | {"key_length": 128, "value_length": 128}).items()
        }
        fields |= {"nextn_predict_layers": 1} if self.predicts else {}
        fields = {f"{architecture}.{key}": value for key, value in fields.items()}
        # With embeddings that outweigh what the layers add, different tokens pick different experts.
        write_gguf(path, architecture, fields, self.shapes(), self.vocabulary, 100, sparse)
        return path


def blocks(chance, scale):
    """A prime number of them, so that no two rows of a tensor are alike."""
    return b"".join(struct.pack("<e", chance.choice((-scale, scale))) + chance.randbytes(16) for _ in range(100_003))


def write_gguf(path, architecture, fields, tensors, vocabulary, embedding_scale=1, sparse=False):
    fields = {**fields, "general.architecture": architecture}
    fields |= {f"tokenizer.ggml.{key}": value for key, value in tokenizer(vocabulary).items()}
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(fields))
    header += b"".join(string(key) + field(value) for key, value in fields.items())
    sizes = {}
    for name, shape in tensors.items():
        quantised = len(shape) > 1 and not name.endswith("ffn_gate_inp")
        place = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 2 * quantised, sum(sizes.values()))
        header += string(f"{name}.weight") + place
        sizes[name] = math.prod(shape) // 32 * 18 if quantised else 4 * math.prod(shape)
    with path.open("wb") as file:
        file.write(header + bytes(-len(header) % 32))
        if sparse:
            file.truncate(file.tell() + sum(sizes.values()))
            return
        chance = random.Random(0)
        usual = blocks(chance, 0.002)
        for name, size in sizes.items():
            pool = struct.pack("<f", 1) * tensors[name][0] if len(tensors[name]) == 1 else usual
            if name.endswith("ffn_gate_inp"):
                pool = struct.pack(f"<{size // 4}f", *(chance.uniform(-0.05, 0.05) for _ in range(size // 4)))
            elif name == "token_embd" and embedding_scale != 1:
                pool = blocks(chance, 0.002 * embedding_scale)
            file.writelines([*[pool] * (size // len(pool)), pool[: size % len(pool)]])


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
