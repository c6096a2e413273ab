"""Each measured ratio as a bar, with a mark at its target."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from report import Score

COLOURS = {"met": "#0072b2", "MISSED": "#e69f00"}
# Longer bars are cut, so that a miss by a few percent still shows.
MAX_RATIO = 4.5
ROW_INCHES = 0.2


def draw(scores: Sequence[Score], title: str) -> bytes:
    """A PNG. Each score must have a ratio."""
    ratios = [score.ratio or 0 for score in scores]
    lengths, rows = [min(ratio, MAX_RATIO) for ratio in ratios], range(len(scores))
    targets = [score.target for score in scores]
    figure = Figure((11, 1.6 + ROW_INCHES * len(scores)), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.barh(rows, lengths, 0.8, color=[COLOURS[score.verdict] for score in scores])
    axes.scatter(targets, rows, 110, "black", marker="|", zorder=3)
    for row, ratio, score in zip(rows, ratios, scores, strict=True):
        colour = "white" if score.verdict == "met" else "black"
        axes.text(0.02, row, f"{ratio:.2f}", color=colour, va="center_baseline", size=8)
    axes.set_yticks(rows, [f"{s.case}, {s.size}, against {s.against}" for s in scores], size=8)
    axes.set(xlim=(0, 1.03 * max(lengths + targets)), ylim=(len(scores) - 0.3, -0.7))
    axes.set_xlabel(f"Croq's speed over the peer's. Bars are cut at {MAX_RATIO}.")
    axes.set_title(title, parse_math=False)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="0.85")
    keys = [Patch(color=colour, label=verdict.lower()) for verdict, colour in COLOURS.items()]
    mark = Line2D([], [], color="black", marker="|", markersize=10, linestyle="", label="target")
    figure.legend(handles=[*keys, mark], loc="outside lower center", ncols=3, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
