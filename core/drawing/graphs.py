"""Labelled graphs with typed nodes: a table in the terminal, a lattice of nodes in a picture."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from structkit.core.drawing import svg
from structkit.core.drawing.svg import MARGIN, SMALL, Canvas, text_width
from structkit.core.drawing.text import cells, marked, pad, printable
from structkit.core.structures.typed_graph import EdgeSet, Label

_MOST_ARRANGED = 500
"""A type with more nodes stands in rows, in the order of its indices."""
_MOST_LISTED = 12
_ROW = 62
_FILLS = (
    *("#dbe9fb", "#fdebc8", "#d8f2df", "#eddffa", "#fbf6bd", "#d2f1f3"),
    *("#f9dcec", "#e4e7ec", "#e3efc2", "#ecdccb", "#c9d3f7", "#ffd9c2"),
)


@dataclass(frozen=True, slots=True)
class GraphDrawing:
    """Each type's labels (None where there is none), the edges, and any gold labels."""

    labels: Mapping[str, Sequence[Label | None]]
    edges: Sequence[EdgeSet] = ()
    gold: Mapping[str, Sequence[Label | None]] | None = None

    def gold_labels(self) -> dict[tuple[str, int], str]:
        """Give the right label of each node that has a wrong one."""
        return {
            (kind, node): str(gold)
            for kind, golds in (self.gold or {}).items()
            for node, (label, gold) in enumerate(zip(self.labels[kind], golds, strict=True))
            if gold is not None and label != gold
        }

    def lines(self, color: bool) -> Iterator[str]:
        wrong = self.gold_labels()
        targets: dict[tuple[str, int], dict[str, list[int]]] = {}
        for edges in self.edges:
            name = printable(f"{edges.name or ''}→ {edges.target}")
            for source, target in edges.pairs.tolist():
                targets.setdefault((edges.source, source), {}).setdefault(name, []).append(target)
        for kind, labels in self.labels.items():
            texts = [printable(_text(label)) for label in labels]
            width, digits = max(map(cells, texts), default=0), len(str(len(texts) - 1))
            for node, text in enumerate(texts):
                parts = [f"{printable(kind)} {node:>{digits}}", pad(text, width)]
                for name, ends in targets.get((kind, node), {}).items():
                    more = f" and {len(ends) - _MOST_LISTED} more" * (len(ends) > _MOST_LISTED)
                    parts.append(f"{name} {','.join(map(str, ends[:_MOST_LISTED]))}{more}")
                if (kind, node) in wrong:
                    parts.append(marked(printable(f"gold: {wrong[kind, node]}"), color))
                yield "  ".join(parts)

    def canvas(self) -> Canvas:
        wrong = self.gold_labels()
        canvas = Canvas(2 * MARGIN, MARGIN)
        places, widths = {}, {}
        for kind, labels in self.labels.items():
            texts = {*map(_text, labels), *(gold for key, gold in wrong.items() if key[0] == kind)}
            widths[kind] = max(28, 12 + max((text_width(t, 12) for t in texts), default=0))
            within = [edges.pairs for edges in self.edges if edges.source == edges.target == kind]
            lattice = arrange(len(labels), np.concatenate([np.empty((0, 2), np.int64), *within]))
            corner = MARGIN + widths[kind] / 2, canvas.height + 46
            places[kind] = lattice * (widths[kind] + 26, _ROW) + corner
            right, bottom = places[kind].max(axis=0, initial=0)
            canvas.text(MARGIN, canvas.height + 12, kind, svg.FAINT, anchor="start")
            canvas.width = max(
                canvas.width, max(right + widths[kind] / 2, text_width(kind)) + 2 * MARGIN
            )
            canvas.height = max(bottom, canvas.height) + 44
        for edges in sorted(self.edges, key=lambda edges: edges.source == edges.target):
            for source, target in dict.fromkeys(map(tuple, edges.pairs.tolist())):
                ends = places[edges.source][source], places[edges.target][target]
                _draw_edge(canvas, *ends, widths[edges.source], edges.source == edges.target)
        for kind, labels in self.labels.items():
            fills = _fills({*map(_text, labels)})
            for node, (label, (x, y)) in enumerate(zip(labels, places[kind].tolist(), strict=True)):
                outline = svg.ERROR if (kind, node) in wrong else svg.LINE
                canvas.box(x, y, widths[kind], 24, fills[_text(label)], outline)
                canvas.text(x, y + 4, _text(label), size=12)
                canvas.text(x - 3, y - 15, str(node), svg.FAINT, SMALL - 2, anchor="end")
                if (kind, node) in wrong:
                    canvas.label(x, y + 22, wrong[kind, node], svg.GOLD)
        return canvas


def _text(label: Label | None) -> str:
    return "?" if label is None else str(label)


def _fills(labels: set[str]) -> dict[str, str]:
    """Colour by a hash, so that a label keeps its colour from graph to graph where it can."""
    fills: dict[str, str] = {}
    free: list[str] = []
    for label in sorted(labels):
        free = free or list(_FILLS)
        wanted = _FILLS[zlib.crc32(printable(label).encode()) % len(_FILLS)]
        fills[label] = free.pop(free.index(wanted) if wanted in free else 0)
    return fills


def _draw_edge(
    canvas: Canvas, start: NDArray[np.float64], end: NDArray[np.float64], width: float, within: bool
) -> None:
    """A long edge bows, so that it does not pass for several short ones."""
    (x, y), (dx, dy) = start.tolist(), (end - start).tolist()
    if not dx and not dy:
        canvas.path("M", x + 4, y - 12, "c", -2, -16, 16, -16, 8, 0)
    elif within and (abs(dx) > 1.5 * (width + 26) or abs(dy) > 1.5 * _ROW):
        bow = math.copysign(56 / math.hypot(dx, dy), dx or -dy)
        canvas.path("M", x, y, "q", dx / 2 + bow * dy, dy / 2 - bow * dx, dx, dy)
    else:
        canvas.path("M", x, y, "l", dx, dy, color=svg.LINE if within else "#dfe3ea")


def arrange(n_nodes: int, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    """Give each node its own (column, row), near its neighbours. Chains and grids keep their shape.

    Graph distances are embedded in the plane by stress majorisation, turned until the edges lie
    along the axes, and moved to the nearest free lattice points.
    """
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs) or n_nodes > _MOST_ARRANGED:
        rows, columns = np.divmod(np.arange(n_nodes), max(10, math.isqrt(n_nodes)))
        return np.column_stack([columns, rows]).astype(float)
    links = coo_array((np.ones(len(pairs)), pairs.T.astype(np.int32)), (n_nodes, n_nodes))
    points = _embed(shortest_path(links.tocsr(), directed=False, unweighted=True)) @ [1, 1j]
    steps = points[pairs[:, 0]] - points[pairs[:, 1]]
    points /= np.exp(0.25j * np.angle(np.exp(4j * np.angle(steps)).sum()))
    plane = np.column_stack([points.real, points.imag]) / max(np.median(abs(steps)), 0.5)
    if np.ptp(plane[:, 1]) > 1.5 * np.ptp(plane[:, 0]):
        plane = plane[:, ::-1]
    plane *= np.where(plane[0] > plane[-1], -1, 1)  # the first node goes to the top left
    plane -= np.angle(np.exp(2j * np.pi * plane).sum(axis=0)) / (2 * np.pi)
    near = np.mgrid[-2:3, -2:3].reshape(2, -1).T
    spare = np.column_stack(np.divmod(np.arange(n_nodes), math.isqrt(n_nodes)))
    lattice = np.unique(np.vstack([*(plane.round()[:, None] + near), spare]), axis=0)
    chosen = lattice[linear_sum_assignment(cdist(plane, lattice, "sqeuclidean"))[1]]
    return np.asarray(chosen - chosen.min(axis=0), float)


def _embed(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    connected = np.isfinite(distances)
    distances = np.where(connected, distances, distances[connected].max() + 1)
    squares = distances**2
    centred = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    values, vectors = np.linalg.eigh(centred / 2)
    points = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    weights = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(40):
        pull = weights * distances / cdist(points, points).clip(1e-9)
        points = inverse @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    return np.asarray(points)
