"""The probe's kernels, as PTX that the driver compiles itself. ISA 7.0 suits every driver from 450 on."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.versions import Version

# Independent chains of instructions in each thread, so that none waits for the one before it.
_CHAINS = 8
# Repeats of the chains in one turn of the loop, so that the loop itself costs next to nothing.
_REPEATS = 16
_SMALL_HALVES = 0x1C001C00  # two small numbers, as FP16 and as BF16 alike


@dataclass(frozen=True)
class ProbeKernel:
    name: str
    ptx: str
    flops_per_thread: int  # in one turn of the loop


def kernels_for(capability: Version) -> list[ProbeKernel]:
    """Before Turing there is no such matrix instruction, and Turing's is half as deep and has no BF16."""
    kernels = [_fp32()]
    if capability >= (7, 5):
        depth = 16 if capability >= (8, 0) else 8
        kernels += [_matrix("fp16", "f16", "f16", depth), _matrix("fp16_fp32", "f16", "f32", depth)]
    return kernels + ([_matrix("bf16", "bf16", "f32", 16)] if capability >= (8, 0) else [])


def _registers(name: str, first: int, count: int) -> str:
    return "{" + ", ".join(f"%{name}{index}" for index in range(first, first + count)) + "}"


def _matrix(name: str, inputs: str, accumulator: str, depth: int) -> ProbeKernel:
    size = 2 if accumulator == "f16" else 4
    operands = f"{_registers('in', 0, depth // 4)}, {_registers('in', 4, depth // 8)}"
    instruction = f"mma.sync.aligned.m16n8k{depth}.row.col.{accumulator}.{inputs}.{inputs}.{accumulator}"
    sums = [_registers("sum", chain * size, size) for chain in range(_CHAINS)]
    body = [f"{instruction} {total}, {operands}, {total};" for total in sums] * _REPEATS
    # A warp of 32 threads shares each 16 x 8 x depth product.
    flops = len(body) * 2 * 16 * 8 * depth // 32
    return ProbeKernel(name, _module(name, "sm_80" if depth == 16 else "sm_75", _CHAINS * size, body), flops)


def _fp32() -> ProbeKernel:
    body = [f"fma.rn.f32 %sum{chain}, %sum{chain}, %in0, %in1;" for __ in range(_REPEATS) for chain in range(_CHAINS)]
    return ProbeKernel("fp32", _module("fp32", "sm_35", _CHAINS, body), 2 * len(body))


def _module(name: str, target: str, sums: int, body: list[str]) -> str:
    """Registers start differently and every sum is stored, so that the compiler can drop or merge none."""
    lines = [
        f".version 7.0\n.target {target}\n.address_size 64",
        f".visible .entry {name}(.param .u64 output, .param .u32 turns) {{",
        f".reg .b32 %in<6>, %sum<{sums}>, %left, %thread;\n.reg .b64 %address;\n.reg .pred %again;",
        "ld.param.u32 %left, [turns];\nmov.u32 %thread, %tid.x;",
        *(f"add.u32 %in{index}, %thread, {_SMALL_HALVES + index};" for index in range(6)),
        *(f"add.u32 %sum{index}, %in0, {index};" for index in range(sums)),
        "again:",
        *body,
        "sub.u32 %left, %left, 1;\nsetp.ne.u32 %again, %left, 0;\n@%again bra.uni again;",
        *(f"xor.b32 %sum0, %sum0, %sum{index};" for index in range(1, sums)),
        "ld.param.u64 %address, [output];\ncvta.to.global.u64 %address, %address;",
        "st.global.b32 [%address], %sum0;\nret;\n}\n",
    ]
    return "\n".join(lines)
