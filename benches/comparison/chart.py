"""One SVG bar chart of whole-process times."""

from html import escape

from comparison.runner import Result

WIDTH = 720
ROW_HEIGHT = 30
BARS_LEFT = 190
LONGEST_BAR = 450
OUR_COLOUR = "#d98e04"
PEER_COLOUR = "#8a94a0"


def svg(title: str, bars: dict[str, Result]) -> str:
    height = ROW_HEIGHT * (len(bars) + 2)
    longest = max(result.seconds for result in bars.values())
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" '
        'font-size="14">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="12" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, result) in enumerate(sorted(bars.items(), key=lambda bar: bar[1].seconds)):
        top = ROW_HEIGHT * row + 48
        length = max(1.0, LONGEST_BAR * result.seconds / longest)
        colour = OUR_COLOUR if result.tool == "beekeep" else PEER_COLOUR
        elements += [
            f'<text x="{BARS_LEFT - 8}" y="{top + 15}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{BARS_LEFT}" y="{top}" width="{length:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{BARS_LEFT + length + 6:.1f}" y="{top + 15}">{result.seconds:.1f} s</text>',
        ]
    return "\n".join([*elements, "</svg>", ""])
