"""Draws each job's ratio against its strongest peer: `chart.py RESULTS FILE`. It needs only matplotlib."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot, ticker

AHEAD, BEHIND = "#2a6f97", "#c8553d"


def draw(results: list[dict], file: str) -> None:
    for each in results:
        each["ratios"].pop("direct", None)  # The same server with nothing in front of it: a floor, and no peer.
    rows = [(each, min(each["ratios"], key=each["ratios"].get)) for each in results if each["ratios"]]
    labels = [f"{each['module']}: {each['job']} ({peer})" for each, peer in rows]
    ratios = [each["ratios"][peer] for each, peer in rows]
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "packhost", "font.size": 8}
    figure, axes = pyplot.subplots(figsize=(10, 0.19 * len(rows) + 0.8), layout="constrained")
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios]
    bars = axes.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, color=colours, tick_label=labels)
    axes.bar_label(bars, [f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2g}x" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlim=(min(*ratios, 1) / 2, max(ratios) * 1.8), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("How many times better packhost does than the strongest peer, on a log scale")
    axes.xaxis.set(major_formatter=ticker.StrMethodFormatter("{x:g}x"), minor_formatter=ticker.NullFormatter())
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw([json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()], sys.argv[2])
