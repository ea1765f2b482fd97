"""A sentence's words with their entities, or with a label of each task under every word.

In the terminal, entities stand in the running words, and labels have a word on each row:

    [PER Mara Lee] sails to [LOC Oslo]          1  Mara   NNP
                                                2  sails  VBZ
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from structkit.core.drawing import svg
from structkit.core.drawing.svg import MARGIN, SMALL, Canvas, text_width
from structkit.core.drawing.text import cells, marked, pad, printable
from structkit.core.structures.phrase_tree import Bracket

_LINE_WIDTH = 900
_GAP, _LABEL_HEIGHT, _WORD_HEIGHT = 12, 14, 32
_WIDEST_COLUMN = 40
_FILLS = ("#ece4d4", "#fdf0c4", "#dbe9fb", "#d4f1f4", "#e9defa", "#e4e7ec")
"""Backgrounds by an entity type's first letter. Red and green are kept for errors and the gold."""
_WRONG_FILL = "#fde4e4"


class _Place(NamedTuple):
    line: int
    left: float
    right: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


@dataclass(frozen=True, slots=True)
class EntityDrawing:
    """Entities are (type, first word from 0, word after the last), and do not overlap.

    `wrong` are those of `entities` that the gold lacks. `missed` are the gold's own, which the
    picture underlines.
    """

    words: list[str]
    entities: Sequence[Bracket]
    wrong: Collection[Bracket] = ()
    missed: Sequence[Bracket] = ()

    def lines(self, color: bool) -> Iterator[str]:
        parts: list[str] = []
        done = 0
        for entity in self.entities:
            span_type, start, end = entity
            parts += map(printable, self.words[done:start])
            inside = " ".join([span_type, *self.words[start:end]]).lstrip()
            text = printable(f"[{inside}]")
            parts.append(marked(text, color) if entity in self.wrong else text)
            done = end
        parts += map(printable, self.words[done:])
        yield " ".join(parts)

    def canvas(self) -> Canvas:
        widths = [text_width(word) for word in self.words]
        for span_type, start, end in [*self.entities, *self.missed]:
            share = text_width(span_type, SMALL) / (end - start)
            widths[start:end] = [max(width, share) for width in widths[start:end]]
        places = _flow(widths)
        line_height = _WORD_HEIGHT + _LABEL_HEIGHT + (20 if self.missed else 0)
        canvas = _canvas_for(places, line_height)
        for entity in self.entities:
            span_type, start, end = entity
            fill, stroke, color = _FILLS[ord(span_type[:1] or " ") % len(_FILLS)], "none", svg.INK
            if entity in self.wrong:
                fill, stroke, color = _WRONG_FILL, svg.ERROR, svg.ERROR
            for part in _by_line(places[start:end]):
                top = MARGIN + part.line * line_height
                canvas.box(part.centre, top + 18, part.right - part.left + 8, 36, fill, stroke)
                canvas.text(part.centre, top + 31, span_type, color, SMALL)
        for span_type, start, end in self.missed:
            for part in _by_line(places[start:end]):
                y = MARGIN + part.line * line_height + 42
                canvas.path("M", part.left, y, "H", part.right, color=svg.GOLD, dashed=True)
                canvas.text(part.centre, y + 13, span_type, svg.GOLD, SMALL)
        for word, place in zip(self.words, places, strict=True):
            canvas.text(place.centre, MARGIN + place.line * line_height + 16, word)
        return canvas


@dataclass(frozen=True, slots=True)
class LabelDrawing:
    """`tasks[t][i]` is a label of word `i`. `gold` has the same shape, and `_` where unknown."""

    words: list[str]
    tasks: Sequence[list[str]]
    gold: Sequence[list[str]] | None = None

    def corrections(self) -> list[dict[int, str]]:
        """Return, for each task, the gold label of each word that has another."""
        return [
            {
                word: expected
                for word, (found, expected) in enumerate(zip(labels, gold, strict=True))
                if expected not in (found, "_")
            }
            for labels, gold in zip(self.tasks, self.gold or self.tasks, strict=True)
        ]

    def lines(self, color: bool) -> Iterator[str]:
        numbers = [str(word + 1) for word in range(len(self.words))]
        columns = [list(map(printable, column)) for column in (numbers, self.words, *self.tasks)]
        widths = [min(max(map(cells, column)), _WIDEST_COLUMN) for column in columns]
        corrections = self.corrections()
        for word, row in enumerate(zip(*columns, strict=True)):
            right = [task[word] for task in corrections if word in task]
            note = marked(printable(f"gold: {' '.join(right)}"), color) if right else ""
            yield "  ".join([*map(pad, row, widths), note])

    def canvas(self) -> Canvas:
        rows: list[list[tuple[str, str]]] = []  # a text and its colour for each word
        for labels, right in zip(self.tasks, self.corrections(), strict=True):
            colors = [svg.ERROR if word in right else svg.ACCENT for word in range(len(labels))]
            rows.append(list(zip(labels, colors, strict=True)))
            if right:
                rows.append([(right.get(word, ""), svg.GOLD) for word in range(len(labels))])
        widths = [text_width(word) for word in self.words]
        for row in rows:
            widths = list(map(max, widths, (text_width(text, SMALL) for text, _ in row)))
        places = _flow(widths)
        line_height = _WORD_HEIGHT + _LABEL_HEIGHT * len(rows)
        canvas = _canvas_for(places, line_height)
        for word, place in enumerate(places):
            baseline = MARGIN + place.line * line_height + 16
            canvas.text(place.centre, baseline, self.words[word])
            for depth, row in enumerate(rows, 1):
                text, color = row[word]
                if text:
                    y = baseline + 2 + depth * _LABEL_HEIGHT
                    canvas.text(place.centre, y, text, color, SMALL)
        return canvas


def _flow(widths: list[float]) -> list[_Place]:
    """Place the words from left to right, and start a new line where one is full."""
    places: list[_Place] = []
    line, left = 0, float(MARGIN)
    for width in widths:
        if places and left + width > _LINE_WIDTH:
            line, left = line + 1, MARGIN
        places.append(_Place(line, left, left + width))
        left += width + _GAP
    return places


def _by_line(places: list[_Place]) -> Iterator[_Place]:
    """Yield the stretch that these neighbouring words cover on each of their lines."""
    for line, group in groupby(places, lambda place: place.line):
        on_line = list(group)
        yield _Place(line, on_line[0].left, on_line[-1].right)


def _canvas_for(places: list[_Place], line_height: float) -> Canvas:
    width = max(place.right for place in places) + MARGIN
    return Canvas(width, MARGIN + (places[-1].line + 1) * line_height)
