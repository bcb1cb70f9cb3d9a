"""The race's results, as a Markdown table and as a chart."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from html import escape

from race.heats import Heat

HEADER = (
    "| table | work | Fluvial | `deltalake` | times faster | floor | peak MB | written MB |\n"
    "|---|---|---|---|---|---|---|---|"
)


def seconds(heat: Heat, side: str) -> float:
    return statistics.median(cost.seconds for cost in heat.costs[side])


def speedup(heat: Heat) -> float:
    return seconds(heat, "deltalake") / seconds(heat, "fluvial")


def shown_time(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.{int(value < 0.01)}f} ms"


def shown_megabytes(size: float) -> str:
    return f"{size / 10**6:,.{int(size < 10**7)}f}"


def table_row(heat: Heat) -> str:
    sides = ("fluvial", "deltalake")
    peaks = (statistics.median(cost.peak_bytes for cost in heat.costs[side]) for side in sides)
    written = [heat.written_bytes[side] for side in sides]
    cells = [
        heat.dataset,
        heat.title,
        *(shown_time(seconds(heat, side)) for side in sides),
        f"**{speedup(heat):.1f}**",
        shown_time(seconds(heat, "floor")),
        " / ".join(map(shown_megabytes, peaks)),
        " / ".join(map(shown_megabytes, written)) if any(written) else "",
    ]
    return f"| {' | '.join(cells)} |"


def chart(heats: Sequence[Heat], peer: str) -> str:
    """An SVG with a bar for each heat, on a logarithmic scale that has the peer at 1."""
    left, width, top, row_height = 400, 420, 56, 22
    bottom = top + row_height * len(heats)
    low = min(0, *(math.floor(math.log2(speedup(heat))) for heat in heats))
    high = max(1, *(math.ceil(math.log2(speedup(heat))) for heat in heats))

    def x_of(ratio: float) -> float:
        return round(left + width * (math.log2(ratio) - low) / (high - low), 1)

    def text(x: float, y: int, anchor: str, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{style}>{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 60}" '
        f'height="{bottom + 16}" font-family="sans-serif" font-size="13" fill="#1f2933">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 22, "start", f"Times faster than {peer}", ' font-weight="bold"'),
    ]
    for power in range(low, high + 1):
        x = x_of(2**power)
        parts.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="#d9dee3"/>')
        parts.append(text(x, top - 10, "middle", f"{2**power:g}"))
    for row, heat in enumerate(heats):
        y, ratio = top + row * row_height, speedup(heat)
        start, end = sorted((x_of(1), x_of(ratio)))
        colour = "#7fb2dd" if heat.step.workload.endswith("vectors") else "#1f6fb2"
        parts += [
            text(left - 8, y + 14, "end", f"{heat.dataset}: {heat.title}"),
            f'<path d="M{start} {y + 10}H{end}" stroke="{colour}" stroke-width="16"/>',
            text(end + 5, y + 14, "start", f"{ratio:.1f}"),
        ]
    return "\n".join([*parts, "</svg>", ""])
