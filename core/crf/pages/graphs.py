"""A page as a graph in the form of a graph file's line, with named features.

Every feature is 0 or 1. A measure goes into bins, as in `gap-above=3`, so that a linear model can
give each range its own weight. Distances are in units of the page's usual line height, which makes
them independent of the scan's resolution. Words are hashed: a model stores its features' names, in
the order in which it met them, and would otherwise spell out the training pages.
"""

import re
from collections.abc import Sequence
from hashlib import blake2b
from itertools import pairwise
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np

from structkit.core.crf.chains.templates import word_shape
from structkit.core.crf.pages.layout import PageGeometry
from structkit.core.structures.factor_graph import Floats, Indices
from structkit.core.structures.page import Page

Rows: TypeAlias = list[dict[str, int]]
Measures: TypeAlias = dict[str, tuple[Floats, Sequence[float]]]
"""For each name, a value for each box or edge, and the limits between the bins."""

BOX = "box"
_NONE = 1e15  # the last bin holds the infinite gaps to neighbours that do not exist
_GAPS = (-0.2, 0, 0.2, 0.4, 0.6, 0.8, 1, 1.3, 1.6, 2, 3, 5, 10, _NONE)
_SIDE_GAPS = (0.3, 0.7, 1.2, 2, 4, 8, _NONE)
_WIDTHS = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 20)
_HEIGHTS = (0.6, 0.8, 0.93, 1.07, 1.25, 1.6, 2.2)
_OFFSETS = (-2, -0.7, -0.25, 0.25, 0.7, 2)
_RATIOS = (0.25, 0.5, 0.8, 1.25, 2, 4)
_COVERAGES = (0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, _NONE)
_COUNTS = (2, 3, 5, 8, 12)
_TENTHS = tuple(np.arange(1, 10) / 10)
_MOST_TOKENS = 30


def page_graph(page: Page) -> dict[str, Any]:
    """Return a page's graph. The nodes also carry their `boxes`, `texts` and `ids`."""
    boxes = page.boxes
    nodes: dict[str, Any] = {"features": []}
    edges = []
    if boxes:
        layout = PageGeometry(page)
        nodes["features"] = _box_features(page, layout)
        edges = _word_edges(page, layout) if page.of_words else _line_edges(layout)
    if any(box.label is not None for box in boxes):
        nodes["labels"] = [box.label for box in boxes]
    nodes |= {"boxes": [box.bounds for box in boxes], "texts": [box.text for box in boxes]}
    if any(box.id is not None for box in boxes):
        nodes["ids"] = [box.id for box in boxes]
    return {"id": page.id, "nodes": {BOX: nodes}, "edges": edges}


def _binned(measures: Measures) -> Rows:
    """Return a row of features for each item: the bin of each of its measures."""
    columns = [
        [f"{name}={number}" for number in np.digitize(values, bins).tolist()]
        for name, (values, bins) in measures.items()
    ]
    return [dict.fromkeys(row, 1) for row in zip(*columns, strict=True)]


def _box_features(page: Page, layout: PageGeometry) -> Rows:
    measures: Measures = {
        "width": (layout.width, _WIDTHS),
        "height": (layout.height, _HEIGHTS),
        "across": (_share(layout.centre), _TENTHS),
        "down": (_share(layout.middle), (0.03, *_TENTHS, 0.97)),
        "gap-above": (layout.downwards.nearest(forwards=False)[1], _GAPS),
        "gap-below": (layout.downwards.nearest(forwards=True)[1], _GAPS),
        "gap-left": (layout.rightwards.nearest(forwards=False)[1], _SIDE_GAPS),
        "gap-right": (layout.rightwards.nearest(forwards=True)[1], _SIDE_GAPS),
    }
    if not page.of_words:
        measures |= _line_measures(layout)
    rows = _binned(measures)
    for row, box in zip(rows, page.boxes, strict=True):
        row.update(dict.fromkeys(_text_features(box.text), 1))
    return rows


def _line_measures(layout: PageGeometry) -> Measures:
    """Return what tells a table's rows apart: white bands across the page, and stacks of lines."""
    measures: Measures = {}
    for name, forwards in (("above", False), ("below", True)):
        other, _ = layout.downwards.nearest(forwards)
        clear = layout.least_coverage(layout.middle, layout.middle[other])
        measures[f"clear-{name}"] = np.where(other < 0, np.inf, clear), _COVERAGES
    stacks = layout.stack_sizes()
    sides = [layout.rightwards.nearest(forwards)[0] for forwards in (False, True)]
    beside = np.min([np.where(other < 0, np.inf, stacks[other]) for other in sides], axis=0)
    measures["stack"] = stacks, _COUNTS
    measures["stack-beside"] = beside, (*_COUNTS, _NONE)
    measures["stacks-on-page"] = np.full(len(stacks), np.quantile(stacks, 0.25)), _COUNTS
    return measures


def _share(places: Floats) -> Floats:
    """Return how far each place lies from the first to the last."""
    return np.asarray((places - places.min()) / max(np.ptp(places), 1e-9))


def _text_features(text: str) -> list[str]:
    tokens = normalize("NFC", text).split()[:_MOST_TOKENS]
    if not tokens:
        return []
    plain = [re.sub(r"\d", "0", token.lower()) for token in tokens]
    letters = re.sub(r"\W", "", plain[0])
    return [
        *(f"word={_hashed(token)}" for token in plain),
        *(f"shape={word_shape(token)}" for token in tokens),
        f"starts={_hashed(letters[:3])}",
        f"ends={_hashed(plain[-1][-3:])}",
        f"first={word_shape(tokens[0][0])}",
        f"last={word_shape(tokens[-1][-1])}",
    ]


def _hashed(text: str) -> str:
    return blake2b(text.encode(), digest_size=6).hexdigest()


def _edge_set(name: str, pairs: Indices, features: Rows | None = None) -> dict[str, Any]:
    edges = {"name": name, "from": BOX, "to": BOX, "pairs": pairs}
    return edges if features is None else edges | {"features": features}


def _word_edges(page: Page, layout: PageGeometry) -> list[dict[str, Any]]:
    """Join words in OCR's reading order, and to those further off in it that are nearest in sight.

    Words tend to have many labels, and an edge feature has a weight for each pair, so they are few.
    """
    order = np.arange(len(page.boxes) - 1)[:, None] + np.arange(2)
    rows = []
    for step, (first, second) in zip(_steps(page, layout), pairwise(page.boxes), strict=True):
        kinds = f"{step}:{_kind(first.text)}-{_kind(second.text)}"
        rows.append({"any": 1, step: 1, kinds: 1})
    edges = [_edge_set("next", order, rows)]
    for name, links in (("right", layout.rightwards), ("below", layout.downwards)):
        apart = abs(links.pairs[:, 0] - links.pairs[:, 1]) > 1
        edges.append(_edge_set(name, links.pairs[links.mutual() & apart]))
    return edges


def _steps(page: Page, layout: PageGeometry) -> list[str]:
    """Tell how OCR's order goes from each word to the next."""
    lines = pairwise(box.line for box in page.boxes)
    joined = np.array([one is not None and one == other for one, other in lines], bool)
    level = abs(np.diff(layout.middle)) < np.maximum(layout.height[:-1], layout.height[1:]) / 2
    leftwards = np.diff(layout.centre) < 0
    steps = np.select([joined, level & leftwards, level], ["joined", "back", "across"], "down")
    return list(steps.tolist())


def _kind(text: str) -> str:
    digits = sum(map(str.isdigit, text))
    return "amount" if digits >= 3 else "number" if digits else "word"


def _line_edges(layout: PageGeometry) -> list[dict[str, Any]]:
    """Join all lines that see each other. Their order in the file is no guide: it follows the
    regions and cells, which are often what is to be predicted.
    """
    down, right = layout.downwards, layout.rightwards
    upper, lower = down.pairs.T
    links = np.arange(len(upper))
    nearest = (down.following[upper] == links) + 2.0 * (down.preceding[lower] == links)
    vertical: Measures = {
        "gap": (down.gaps, _GAPS),
        "left": (layout.left[lower] - layout.left[upper], _OFFSETS),
        "centre": (abs(layout.centre[lower] - layout.centre[upper]), (0.3, 1, 2)),
        "width": (layout.width[lower] / layout.width[upper], _RATIOS),
        "nearest": (nearest, (1, 2, 3)),  # to neither line, the upper, the lower, or both
        "stack": (down.mutual() * layout.stack_sizes()[upper], (1, *_COUNTS)),
        "clear": (layout.least_coverage(layout.middle[upper], layout.middle[lower]), _COVERAGES),
    }
    first, second = right.pairs.T
    horizontal: Measures = {
        "gap": (right.gaps, _SIDE_GAPS),
        "middle": (layout.middle[second] - layout.middle[first], (-0.4, -0.15, 0.15, 0.4)),
    }
    return [
        _edge_set("below", down.pairs, _binned(vertical)),
        _edge_set("right", right.pairs, _binned(horizontal)),
    ]
