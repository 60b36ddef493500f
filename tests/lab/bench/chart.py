"""The results as an SVG bar chart."""

from results import CONTENDERS, Results, median_seconds
from tables import seconds

COLOURS = {"ours": "#1f6feb", "script": "#d1742f", "floor": "#9aa4af"}
WIDTH, LEFT, RIGHT, LINE, GAP = 840, 270, 70, 18, 14


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 13:.0f}" text-anchor="{anchor}">{words}</text>'


def bar(x: float, y: float, width: float, who: str) -> str:
    return f'<rect x="{x:.0f}" y="{y + 2:.0f}" width="{max(width, 1):.1f}" height="{LINE - 4}" fill="{COLOURS[who]}"/>'


def svg(results: Results) -> str:
    rows = results.rows()
    longest = max(sample.seconds for _, contenders in rows for samples in contenders.values() for sample in samples)
    scale = (WIDTH - LEFT - RIGHT) / longest
    shapes = [text(LEFT, 10, "Median seconds, with a line from the quickest run to the slowest")]
    for index, (who, name) in enumerate(CONTENDERS.items()):
        shapes += [bar(LEFT + 150 * index, 32, 14, who), text(LEFT + 150 * index + 20, 32, name)]
    y = 32 + LINE + GAP
    for row, contenders in rows:
        shapes.append(text(LEFT - 10, y + (len(contenders) - 1) * LINE / 2, row.title.replace("`", ""), "end"))
        for who, samples in contenders.items():
            ends = sorted(LEFT + sample.seconds * scale for sample in samples)
            shapes += [
                bar(LEFT, y, median_seconds(samples) * scale, who),
                f'<path d="M{ends[0]:.1f} {y + LINE / 2:.0f}H{ends[-1]:.1f}" stroke="#1f2328"/>',
                text(ends[-1] + 6, y, f"{seconds(median_seconds(samples))} s"),
            ]
            y += LINE
        y += GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
