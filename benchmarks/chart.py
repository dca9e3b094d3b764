"""Draws measurements as bars, in an SVG file under `docs`."""

from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH = 640
ROW_HEIGHT = 24
LABEL_WIDTH = 110
LONGEST_BAR = 430

Panel = dict[str, float | None]
"""Each program's milliseconds, or `None` if it cannot do the work."""


def draw(file_name: str, panels: dict[str, Panel]) -> None:
    """Each panel has a linear scale of its own, which starts at zero."""
    shapes = []
    y = 0
    for title, panel in panels.items():
        y += ROW_HEIGHT + 4
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        largest = max(value for value in panel.values() if value is not None)
        for name, value in panel.items():
            y += ROW_HEIGHT
            length = 0 if value is None else max(1, round(LONGEST_BAR * value / largest))
            colour = "#1f6feb" if name == "Folkmoot" else "#9aa4af"
            shapes += [
                f'<text x="12" y="{y}">{escape(name)}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + length + 6}" y="{y}">{describe(value)}</text>',
            ]
        y += 8
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 8}"'
        ' font-family="sans-serif" font-size="14" fill="#1f2328">',
        f"<title>{escape('; '.join(panels))}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>\n",
    ]
    (DOCS / file_name).write_text("\n".join(lines))


def describe(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "Cannot run it"
    return f"{milliseconds:,.0f} ms" if milliseconds >= 100 else f"{milliseconds:.3g} ms"
