"""A page's boxes where they lie, coloured by label, with the wrong ones marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import NDArray

from structkit.core.drawing import svg
from structkit.core.drawing.graphs import label_fills, label_text
from structkit.core.drawing.svg import MARGIN, SMALL, Canvas, text_width
from structkit.core.drawing.text import cells, marked, pad, printable
from structkit.core.structures.typed_graph import Label

_LINE_HEIGHT = 26
"""The usual box is drawn this high, unless the page would then be larger than `_LARGEST_SIDE`."""
_LARGEST_SIDE = 4000
_LEGEND_WIDTH = 600
_LEGEND_ROW = 22


@dataclass(frozen=True, slots=True)
class BoxDrawing:
    """`bounds[box]` are its left, top, right and bottom. `wrong` gives the errors' gold labels."""

    bounds: NDArray[np.float64]
    texts: Sequence[str]
    labels: Sequence[Label | None]
    wrong: dict[int, str]

    def lines(self, color: bool) -> Iterator[str]:
        names = [printable(label_text(label)) for label in self.labels]
        corners = [f"at {left:g},{top:g}" for left, top in self.bounds[:, :2].tolist()]
        name_width, corner_width = max(map(cells, names)), max(map(len, corners))
        for box, (name, corner, text) in enumerate(zip(names, corners, self.texts, strict=True)):
            parts = [f"box {box:>{len(str(len(names) - 1))}}", pad(name, name_width)]
            parts += [pad(corner, corner_width), printable(text)]
            if box in self.wrong:
                parts.append(marked(printable(f"gold: {self.wrong[box]}"), color))
            yield "  ".join(filter(None, parts))

    def canvas(self) -> Canvas:
        names = list(map(label_text, self.labels))
        fills = label_fills(set(names))
        bounds = self._scaled()
        canvas = Canvas(max(bounds[:, 2].max(), _LEGEND_WIDTH) + 2 * MARGIN, MARGIN)
        _draw_legend(canvas, fills)
        bounds += [MARGIN, canvas.height] * 2
        canvas.height = bounds[:, 3].max() + 2 * MARGIN
        for box, (left, top, right, bottom) in enumerate(bounds.tolist()):
            x, y, width = (left + right) / 2, (top + bottom) / 2, max(right - left, 2)
            name, text = names[box], self.texts[box]
            tip = escape(printable(f"box {box}: {name} {text}".strip()))
            canvas.shapes.append(f"<g><title>{tip}</title>")
            outline = svg.ERROR if box in self.wrong else svg.LINE
            canvas.box(x, y, width, max(bottom - top, 2), fills[name], outline)
            if text:
                canvas.text(x, y - 1, text, size=_fitting_size(text, width))
            baseline, color = (y + 9, svg.ACCENT) if text else (y + 4, svg.INK)
            canvas.text(x, baseline, name, color, _fitting_size(name, width, 9 if text else SMALL))
            canvas.shapes.append("</g>")
        for box, gold in self.wrong.items():
            left, _, right, bottom = bounds[box]
            half = text_width(gold, SMALL) / 2
            canvas.label(max((left + right) / 2, half + 2), bottom + 9, gold, svg.GOLD)
        return canvas

    def _scaled(self) -> NDArray[np.float64]:
        bounds = self.bounds - np.tile(self.bounds[:, :2].min(axis=0), 2)
        usual_height = max(np.median(bounds[:, 3] - bounds[:, 1]), 1e-9)
        return np.asarray(
            bounds * min(_LINE_HEIGHT / usual_height, _LARGEST_SIDE / max(bounds.max(), 1e-9))
        )


def _fitting_size(text: str, width: float, largest: float = SMALL) -> float:
    return round(float(np.clip(width / max(text_width(text, 1), 1), 4, largest)), 1)


def _draw_legend(canvas: Canvas, fills: dict[str, str]) -> None:
    left = float(MARGIN)
    for name, fill in fills.items():
        width = text_width(name, SMALL) + 12
        if left > MARGIN and left + width > canvas.width:
            left, canvas.height = MARGIN, canvas.height + _LEGEND_ROW
        canvas.box(left + width / 2, canvas.height + 6, width, _LEGEND_ROW - 4, fill, svg.LINE)
        canvas.text(left + width / 2, canvas.height + 10, name, size=SMALL)
        left += width + 6
    canvas.height += _LEGEND_ROW + MARGIN
