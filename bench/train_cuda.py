"""Time training steps on the first GPU, with and without Sylvite."""

import sys
from functools import partial

import torch

import sylvite.torch
from peers.cuda_timing import take_turn
from peers.figures import column_heads, duration, figure, line

ROUNDS = 5
WIDTHS = {"step": 23, "Sylvite": 8, "PyTorch": 8, "ratio": 6}


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} finds no GPU")
    # The programs make their models and data on the default device, some as they are imported.
    torch.set_default_device("cuda")
    from training import dlrm, race, sequences  # noqa: PLC0415

    print(column_heads(WIDTHS), flush=True)
    failures = 0
    for name, (program, _) in (dlrm.ROWS | sequences.ROWS).items():
        contestants = race.ours_and_stock(program)
        on_gpu = partial(sylvite.torch.accelerate, cuda=True)
        contestants["Sylvite"] = contestants["Sylvite"]._replace(setting=on_gpu)
        try:
            ours, stock = race.seconds_for_a_step(name, contestants, ROUNDS, take_turn).values()
        except (Exception, SystemExit) as error:  # The other programs may still run.
            print(f"{name} FAILED: {error!r}", flush=True)
            failures += 1
            continue
        cells = [name, duration(ours), duration(stock), f"{figure(stock / ours)}x"]
        print(line(WIDTHS, cells), flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
