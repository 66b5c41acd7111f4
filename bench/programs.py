"""Time whole models: served from C++ beside ONNX Runtime and PyTorch, and trained in PyTorch.

Needs the targets `sylvite_programs`, `sylvite_requests` and `sylvite_python` built.
"""

import argparse
import logging
import os
import re
import subprocess
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING

from compare import prepare_environment
from peers.figures import column_heads, duration, figure, line
from peers.timing import median_seconds, taking

if TYPE_CHECKING:
    from serving.contestants import Race

PEER_TOLERANCE = 0.1
WIDTHS = {
    "program": 26,
    "Sylvite": 8,
    "ONNX Runtime": 12,
    "ratio": 6,
    "PyTorch": 8,
    "its ratio": 9,
    "target": 6,
    "share of target": 15,
}
TRAINING_WIDTHS = {
    "step": 23,
    "Sylvite": 8,
    "PyTorch": 8,
    "ratio": 6,
    "target": 6,
    "with oneDNN": 11,
    "its ratio": 9,
}
RECOMMENDER_WIDTHS = {"step": 22, "Sylvite": 8, "peer": 8, "its time": 8, "ratio": 6, "target": 6}
LOAD_WIDTHS = {"threads": 30, "context": 11, "median": 8, "99%": 8, "requests a second": 17}


def row(name: str, race: "Race", rounds: int) -> str:
    for contestant, call in race.contestants.items():
        error = float((race.result(call(0)) - race.expected).abs().max())
        if not error <= (race.tolerance if contestant == "Sylvite" else PEER_TOLERANCE):
            raise SystemExit(f"{name}: {contestant} is off by {error:.1e}")
    turns = count(1)
    calls = {contestant: taking(turns, call) for contestant, call in race.contestants.items()}
    fastest: dict[str, float] = {}
    for contestant, seconds in sorted(
        median_seconds(calls, rounds).items(), key=lambda each: each[1]
    ):
        fastest.setdefault(contestant.partition("/")[0], seconds)
    ours = fastest["Sylvite"]
    cells = [name, duration(ours)]
    for peer in ("ONNX Runtime", "PyTorch"):
        took = fastest.get(peer)
        cells += beside(ours, took) if took else ["-", "-"]
    ratio = min(fastest[peer] for peer in race.held_to if peer in fastest) / ours
    return line(WIDTHS, [*cells, f"{race.target:g}x", f"{ratio / race.target:.0%}"])


def print_load(program: str, cores: int) -> None:
    print(f"\n{column_heads(LOAD_WIDTHS)}")
    for requests, busy in ((1, 0), (cores, 0), (2 * cores, 0), (1, cores - 1)):
        printed = subprocess.check_output([program, str(requests), str(busy)], text=True)
        for context, figures in zip(("null", "threads = 1"), printed.splitlines(), strict=True):
            middle, tail, rate = map(float, figures.split())
            threads = f"{requests} for requests, {busy} busy"
            cells = [threads, context, duration(middle), duration(tail), f"{rate:.0f}"]
            print(line(LOAD_WIDTHS, cells), flush=True)


def beside(ours: float, theirs: float) -> list[str]:
    return [duration(theirs), f"{figure(theirs / ours)}x"]


def print_training(wanted: Callable[[str], object], rounds: int) -> bool:
    """False if no row is wanted."""
    from training import dlrm, libraries, onednn, race, scans, sequences  # noqa: PLC0415

    known = dlrm.ROWS | libraries.ROWS | sequences.ROWS
    rows = {name: row for name, row in known.items() if wanted(name)}
    if rows:
        print(f"\n{column_heads(TRAINING_WIDTHS)}")
    for name, (program, target) in rows.items():
        contestants = race.ours_and_stock(program)
        if onednn.has_large_products(program):
            contestants["oneDNN"] = contestants["PyTorch"]._replace(setting=onednn.products)
        ours, stock, *others = race.seconds_for_a_step(name, contestants, rounds).values()
        cells = [name, duration(ours), *beside(ours, stock), f"{target:g}x"]
        cells += beside(ours, others[0]) if others else ["-", "-"]
        print(line(TRAINING_WIDTHS, cells), flush=True)
    return scans.print_rows(wanted, rounds) or bool(rows)


def print_recommenders(wanted: Callable[[str], object], rounds: int) -> bool:
    """False if no row is wanted."""
    from training import fbgemm, sharded  # noqa: PLC0415

    rows = {name: row for name, row in (fbgemm.ROWS | sharded.ROWS).items() if wanted(name)}
    if rows:
        print(column_heads(RECOMMENDER_WIDTHS))
    for name, measure in rows.items():
        (_, ours), (peer, theirs) = measure(name, rounds).items()
        cells = [name, duration(ours), peer, *beside(ours, theirs), "1x"]
        print(line(RECOMMENDER_WIDTHS, cells), flush=True)
    return bool(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--filter", default="", help="a regular expression for the rows' names, or `requests`")
    option("--threads", type=int, default=len(os.sched_getaffinity(0)))
    option("--rounds", type=int, default=7, help="turns that each contestant gets")
    option("--torchrec", action="store_true", help="only DLRM, beside FBGEMM and TorchRec")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    try:
        wanted = re.compile(arguments.filter).search
    except re.error as error:
        parser.error(f"--filter is not a regular expression: {error}")
    prepare_environment(arguments.threads, avx2=False)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    logging.disable(logging.WARNING)  # ONNX Runtime's tools give advice on every model.
    # These load the peers.
    import torch  # noqa: PLC0415

    from serving import contestants, dlrm, layers, minilm  # noqa: PLC0415

    rows = {
        name: make for name, make in (minilm.ROWS | dlrm.ROWS | layers.ROWS).items() if wanted(name)
    }
    torch.manual_seed(0)
    torch.sparse.check_sparse_tensor_invariants.disable()
    unmatched = f"no row's name matches {arguments.filter!r}"
    if arguments.torchrec:
        if not print_recommenders(wanted, arguments.rounds):
            parser.error(unmatched)
        return
    if rows:
        print(column_heads(WIDTHS))
    with torch.inference_mode():
        for name, make in rows.items():
            print(row(name, make(), arguments.rounds), flush=True)
    if wanted("requests"):
        print_load(str(contestants.BUILD / "sylvite_requests"), arguments.threads)
    if not (print_training(wanted, arguments.rounds) or rows or wanted("requests")):
        parser.error(unmatched)


if __name__ == "__main__":
    main()
