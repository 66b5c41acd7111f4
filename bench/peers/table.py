"""Results as a Markdown table, a line at a time."""

import jax
import numpy as np
import torch

from peers.contest import BY_HAND, OURS, PEERS
from peers.figures import column_heads, duration, figure, giga, line
from peers.machine import Machine
from peers.result import Result

WIDTHS = {
    "workload": 34,
    OURS: 8,
    **dict.fromkeys(PEERS, 8),
    "ratio": 6,
    "target": 6,
    "share of target": 16,
    "of ceiling": 10,
    "over by hand": 12,
    "kernel": 6,
}


def heading(machine: Machine) -> str:
    peaks = ", ".join(f"{giga(peak, 'FLOP')} in {name}" for name, peak in machine.fma_peak.items())
    return f"""\
{machine.processor}, {"with" if machine.has_avx512 else "without"} AVX-512; \
threads: {machine.threads}; PyTorch {torch.__version__}, NumPy {np.__version__}, \
JAX {jax.__version__}
Ceilings: FMA {peaks}; read {giga(machine.read_bandwidth, "B")}; \
copy {giga(machine.copy_bandwidth, "B")}
A ratio is the fastest peer's median time over ours. A share is by that ratio, or by the rule named.

{column_heads(WIDTHS)}"""


def peer_cell(result: Result, peer: str) -> str:
    if peer in result.peer_seconds:
        return duration(result.peer_seconds[peer])
    return "inexact" if peer in result.wrong_peers else "-"


def by_hand_cell(result: Result) -> str:
    if result.by_hand_seconds:
        return f"{figure(result.by_hand_seconds / result.seconds)}x"
    return "inexact" if BY_HAND in result.wrong_peers else "-"


def share_cell(shares: dict[str, float]) -> str:
    if not shares:
        return "-"
    rule = max(shares, key=shares.__getitem__)
    return f"{shares[rule]:.0%}" + ("" if rule == "ratio" else f" ({rule})")


def row(result: Result) -> str:
    return line(
        WIDTHS,
        [
            result.workload.name,
            duration(result.seconds),
            *(peer_cell(result, peer) for peer in PEERS),
            f"{figure(result.ratio)}x" if result.ratio else "-",
            f"{result.target:.3g}x" if result.target else "-",
            share_cell(result.shares),
            f"{result.share_of_ceiling:.0%}",
            by_hand_cell(result),
            result.kernel,
        ],
    )
