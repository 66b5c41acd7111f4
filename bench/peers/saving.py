"""A run's results as files: JSON, the table, and a chart of the ratios."""

import json
from dataclasses import asdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from peers import table
from peers.figures import figure
from peers.result import Result

AHEAD, BEHIND = "#2a7f62", "#c0504d"
MOST_BARS = 200  # A sweep has more, and gets no chart.


def draw_chart(results: list[Result], path: Path) -> None:
    rows = [(each.workload.name, each.ratio, each.target) for each in results if each.ratio][::-1]
    names, ratios = [name for name, _, _ in rows], [ratio for _, ratio, _ in rows]
    chart = Figure((8, 1.2 + 0.2 * len(rows)), layout="constrained")
    axes = chart.subplots()
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios]
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    for row, (_, ratio, target) in enumerate(rows):
        axes.text(1.08 * max(ratio, target or 1, 1), row, f"{figure(ratio)}x", va="center")
        if target:
            axes.plot(target, row, "k|")
    machine = results[0].machine
    axes.set(xscale="log", xlim=(0.5, 2 * max(ratios, default=1)), ylim=(-1, len(rows)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(which="minor", labelbottom=False)
    axes.set_xlabel("The fastest peer's time over Sylvite's. A tick marks the target.")
    axes.set_title(f"{machine.processor}, threads: {machine.threads}")
    chart.savefig(path, metadata={"Date": None, "Creator": None})


def save(results: list[Result], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    records = [asdict(each) | {"ratio": each.ratio, "target": each.target} for each in results]
    machines = [record.pop("machine") for record in records]
    whole = {"machine": machines[0], "results": records}
    (folder / "results.json").write_text(json.dumps(whole, indent=1, default=sorted))
    lines = [table.heading(results[0].machine), *map(table.row, results)]
    (folder / "results.md").write_text("\n".join(lines) + "\n")
    if len(results) <= MOST_BARS:
        with rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": ""}):
            draw_chart(results, folder / "results.svg")
    print(f"\nThe results are in {folder}")
