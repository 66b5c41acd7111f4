"""Checks the inner loops of the Arm kernels, since emulation says nothing of their speed.

Each kernel below must have a loop with all of its tile's arithmetic, and no vector of that loop may
pass through the stack. With llvm-mca, this also prints the cycles that models of real cores give.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# The kernel, the instruction that does its work, and how many of those one step should have.
LOOPS = [
    ("matmul_packed_6x2_f32_neon", "fmla", 24),
    ("matmul_packed_6x2_f64_neon", "fmla", 24),
    ("matmul_packed_8x1_f32_neon", "fmla", 16),
    ("matmul_dot_4x1_f32_neon", "fmla", 8),
    ("matmul_streaming_4x2_f32_neon", "fmla", 16),
    ("matmul_quads_packed_6x2_i8_neon_dot", "sdot", 24),
    ("matmul_quads_packed_3x2_i8_neon", "smull2?", 24),
    ("linear_all_6x2_f32_neon", "fmla", 24),
    ("linear_bf16_halves_all_3x2_f32_neon", "fmla", 24),
    ("linear_int8_quads_all_5x2_f32_neon_dot", "sdot", 20),
    ("linear_int8_quads_all_3x2_f32_neon", "smull2?", 24),
    ("embedding_bag_sum_1x8_f32_neon", "fadd", 16),
    ("embedding_bag_sum_1x8_f16_neon_dot", "fcvtl2?", 16),
    ("embedding_bag_weighted_1x8_f32_neon", "fmla", 16),
    ("embedding_bag_max_1x4_f32_neon", "fcmgt", 8),
    ("embedding_bag_codes8_sum_1x6_u8_neon", "ucvtf", 12),
    ("recurrence_rows_all_f32_neon", "fmla", 9),
]
CORES = "neoverse-n1", "neoverse-v1", "neoverse-v2"
JUMP = re.compile(r"(?:b|b\.\w+|cbn?z|tbn?z)\t(?:.*, )?([0-9a-f]+) <")
SPILL = re.compile(r"(ld|st)\w+\tq.*\[sp\b")

Loop = list[str]


def innermost_loops(objdump: str, kernel: Path) -> Iterator[Loop]:
    listing = subprocess.check_output([objdump, "-d", "--no-show-raw-insn", kernel], text=True)
    for section in listing.split("Disassembly of section"):
        lines = re.findall(r"^ +([0-9a-f]+):\t(.*)", section, re.MULTILINE)
        code = {int(address, 16): text for address, text in lines}
        jumps = [(int(to[1], 16), at) for at, text in code.items() if (to := JUMP.match(text))]
        spans = [(first, last) for first, last in jumps if first <= last]
        for first, last in spans:
            if sum(first <= start and end <= last for start, end in spans) == 1:
                yield [code[at] for at in range(first, last + 4, 4)]


def cycles(mca: str, core: str, loop: Loop) -> float:
    steps, body = 200, "\n".join(line for line in loop if not JUMP.match(line))
    command = mca, "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={steps}"
    report = subprocess.check_output(command, input=body, text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / steps


def faults(arguments: argparse.Namespace) -> Iterator[str]:
    print("| Kernel | Work in a step | Instructions |", " | ".join(CORES), "|")
    for name, work, count in LOOPS:
        loops = innermost_loops(arguments.objdump, arguments.kernels / f"{name}.o")
        pattern = re.compile(rf"{work}\tv")
        whole = [each for each in loops if sum(bool(pattern.match(i)) for i in each) == count]
        if not whole:
            yield f"{name} has no loop of {count} {work}"
            continue
        loop = min(whole, key=len)
        if spills := list(filter(SPILL.match, loop)):
            yield f"{name} spills: {spills}"
        times = [f"{cycles(arguments.mca, core, loop):.1f}" for core in CORES if arguments.mca]
        print(
            f"| {name} | {count} {work.removesuffix('2?')} | {len(loop)} |", " | ".join(times), "|"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path)
    parser.add_argument("objdump")
    parser.add_argument("mca", nargs="?")
    sys.exit("\n".join(faults(parser.parse_args())) or None)


if __name__ == "__main__":
    main()
