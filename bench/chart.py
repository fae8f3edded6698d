"""The results as a Markdown table and an SVG chart."""
import math
from html import escape

from harness import Measurement

ROW, LEFT, WIDTH, TOP = 16, 170, 520, 34
TICKS = [0.5, 1, 2, 4, 8, 16]


def table(results: list[Measurement]) -> str:
    lines = ["| Workload | stint, s | MiB | Fastest peer | Peer, s | Ratio | Goal |", "|---|--:|--:|---|--:|--:|--:|"]
    for result in results:
        peer = result.peer.replace("|", "\\|")
        floor = f" (server alone {result.floor:.3f})" if result.floor else ""
        lines.append(
            f"| `{result.name}` | {result.seconds:.3f} | {result.mib:.0f} | {peer}{floor} | {result.peers[result.peer]:.3f} "
            f"| {result.ratio:.2f} | {result.goal:.2f}{'' if result.met else ', missed'} |"
        )
    return "\n".join(lines) + "\n"


def place(ratio: float) -> float:
    low, high = math.log(TICKS[0] / 1.5), math.log(TICKS[-1])
    return round(LEFT + WIDTH * min(max((math.log(ratio) - low) / (high - low), 0), 1), 1)


def chart(results: list[Measurement]) -> str:
    """A bar from 1 to each ratio, on a logarithmic scale, with a mark at the goal."""
    width, height = LEFT + WIDTH + 50, TOP + ROW * len(results) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="12">The peer\'s time divided by stint\'s. The black mark is the goal.</text>',
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} {TOP - 4}V{height - 8}" stroke="#ccc"/>')
        parts.append(f'<text x="{place(tick)}" y="{TOP - 7}" text-anchor="middle">{tick}×</text>')
    for row, result in enumerate(results):
        y = TOP + ROW * row
        start, end = sorted([place(1), place(result.ratio)])
        parts.append(f'<text x="{LEFT - 6}" y="{y + 10}" text-anchor="end">{escape(result.name)}</text>')
        parts.append(
            f'<path d="M{start} {y + 6}H{end}" stroke-width="11" stroke="{"#3b7dd8" if result.met else "#d9822b"}"/>'
        )
        parts.append(f'<path d="M{place(result.goal)} {y - 1}v14" stroke-width="2" stroke="black"/>')
        parts.append(f'<text x="{max(end, place(result.goal)) + 5}" y="{y + 10}">{result.ratio:.2f}</text>')
    return "\n".join([*parts, "</svg>", ""])
