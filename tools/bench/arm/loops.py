# SPDX-License-Identifier: MIT
"""Finds each GEMM's inner loop in the compiled code, and has llvm-mca estimate its cycles."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from counts import BUILD

MODELS = ("cortex-a55", "neoverse-n1", "neoverse-v2")
ITERATIONS = 200

# The instruction set's folder, the source, the multiply, and the cores that have it.
GEMMS = {
    "f32_gemm_neon": ("neon", "neon/gemm_f32.c", "fmla", MODELS[1:]),
    "f32_gemm_neon, in order": ("in_order", "neon/gemm_f32.c", "fmla", MODELS[:1]),
    "s16_gemm_neon": ("neon", "neon/gemm_s16.c", "smlal", MODELS),
    "f16_gemm_fp16": ("fp16", "neon/gemm_f16.c", "fmla", MODELS),
    "s8_gemm_dotprod": ("dotprod", "neon/gemm_dotprod.c", "sdot", MODELS),
    "s8_gemm_i8mm": ("i8mm", "neon/gemm_i8mm.c", "smmla", MODELS[2:]),
    "f32_gemm_sve": ("sve", "sve/gemm.c", "fmla", MODELS[2:]),
    "s8_gemm_sve": ("sve", "sve/gemm.c", "sdot", MODELS[2:]),
}


@dataclass
class Loop:
    body: list[str]
    multiplies: list[str]

    @property
    def stack_accesses(self) -> int:
        return sum("[sp" in line for line in self.body)

    def share_of_peak(self, model: str) -> float:
        """The cycles of the multiplies alone, over those of the whole loop."""
        return cycles(self.multiplies, model) / cycles(self.body, model)


def cycles(lines: list[str], model: str) -> int:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={model}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(["top:", *lines]), text=True)
    return int(re.findall(r"Total Cycles: *(\d+)", report)[0])


def straight_loops(path: Path) -> Iterator[list[str]]:
    """Each run of instructions that ends in a branch to its start and has no other."""
    listing = subprocess.check_output(
        ["llvm-objdump-19", "-d", "--no-show-raw-insn", path], text=True
    )
    run: dict[int, str] = {}
    for address, text in re.findall(r"^ *([0-9a-f]+):\s+(.*?)\s*(?://.*)?$", listing, re.MULTILINE):
        branch = re.fullmatch(r"((?:b|b\.\w+|[ct]bn?z)\s.*?)0x([0-9a-f]+) <.*", text)
        run[int(address, 16)] = f"{branch[1]}top" if branch else text
        if branch:
            if (top := int(branch[2], 16)) in run:
                yield [line for at, line in run.items() if at >= top]
            run = {}


def main_loop(kernel: str) -> Loop:
    isa, source, multiply, _ = GEMMS[kernel]
    path = BUILD / f"arm64/kernels/CMakeFiles/npu_kernels_{isa}.dir/{source}.o"
    loops = (
        Loop(body, [line for line in body if line.startswith(multiply)])
        for body in straight_loops(path)
    )
    return max(loops, key=lambda loop: len(loop.multiplies))
