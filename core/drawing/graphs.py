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
_ROW, _GAP = 62, 26
_BOWS = (0, 0.95, -0.95, 1.8, -1.8, 3, -3)
_SAMPLES = [step / 16 for step in range(1, 16)]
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
        """Return the right label of each node that has a wrong one."""
        return {
            (node_type, node): str(gold)
            for node_type, golds in (self.gold or {}).items()
            for node, (label, gold) in enumerate(zip(self.labels[node_type], golds, strict=True))
            if gold is not None and label != gold
        }

    def lines(self, color: bool) -> Iterator[str]:
        wrong = self.gold_labels()
        targets: dict[tuple[str, int], dict[str, list[int]]] = {}
        for edges in self.edges:
            name = printable(f"{edges.name or ''}→ {edges.target}")
            for source, target in edges.pairs.tolist():
                targets.setdefault((edges.source, source), {}).setdefault(name, []).append(target)
        for node_type, labels in self.labels.items():
            texts = [printable(label_text(label)) for label in labels]
            width, digits = max(map(cells, texts), default=0), len(str(len(texts) - 1))
            for node, text in enumerate(texts):
                parts = [f"{printable(node_type)} {node:>{digits}}", pad(text, width)]
                for name, ends in targets.get((node_type, node), {}).items():
                    more = f" and {len(ends) - _MOST_LISTED} more" * (len(ends) > _MOST_LISTED)
                    parts.append(f"{name} {','.join(map(str, ends[:_MOST_LISTED]))}{more}")
                if (node_type, node) in wrong:
                    parts.append(marked(printable(f"gold: {wrong[node_type, node]}"), color))
                yield "  ".join(parts)

    def canvas(self) -> Canvas:
        wrong = self.gold_labels()
        canvas = Canvas(2 * MARGIN, MARGIN)
        bands = {}
        for node_type, labels in self.labels.items():
            texts = {
                *map(label_text, labels),
                *(gold for key, gold in wrong.items() if key[0] == node_type),
            }
            width = max(28, 12 + max((text_width(text, 12) for text in texts), default=0))
            within = [
                edges.pairs for edges in self.edges if edges.source == edges.target == node_type
            ]
            lattice = arrange(len(labels), np.concatenate([np.empty((0, 2), np.int64), *within]))
            bands[node_type] = band = _Band((lattice @ [1, 1j]).tolist(), width, canvas.height)
            right, bottom = band.place(band.corner)
            canvas.width = max(
                canvas.width, right + width / 2 + 2 * MARGIN, text_width(node_type) + 2 * MARGIN
            )
            canvas.height = bottom + 44
        for edges in sorted(self.edges, key=lambda edges: edges.source == edges.target):
            for source, target in dict.fromkeys(map(tuple, edges.pairs.tolist())):
                _draw_edge(canvas, bands[edges.source], source, bands[edges.target], target)
        for node_type, band in bands.items():
            canvas.text(MARGIN, band.top + 12, node_type, svg.FAINT, anchor="start")
            fills = label_fills({*map(label_text, self.labels[node_type])})
            for node, label in enumerate(self.labels[node_type]):
                x, y = band.place(band.points[node])
                outline = svg.ERROR if (node_type, node) in wrong else svg.LINE
                canvas.box(x, y, band.width, 24, fills[label_text(label)], outline)
                canvas.text(x, y + 4, label_text(label), size=12)
                canvas.text(x - 3, y - 15, str(node), svg.FAINT, SMALL - 2, anchor="end")
                if (node_type, node) in wrong:
                    canvas.label(x, y + 22, wrong[node_type, node], svg.GOLD)
        return canvas


class _Band:
    """The strip of the picture that holds one type. Lattice points are `column + row * 1j`."""

    def __init__(self, points: list[complex], width: float, top: float) -> None:
        self.points, self.width, self.top = points, width, top
        self.taken = set(points)
        self.corner = complex(
            max(p.real for p in [0j, *points]), max(p.imag for p in [0j, *points])
        )

    def place(self, point: complex) -> tuple[float, float]:
        left = 2 * MARGIN + self.width / 2
        return left + point.real * (self.width + _GAP), self.top + 46 + point.imag * _ROW

    def bend(self, start: complex, end: complex) -> complex:
        """Return the control point of the flattest curve that hides least behind other nodes."""

        def hidden(control: complex) -> int:
            curve = (
                (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end for t in _SAMPLES
            )
            return sum(self._covers(point, (start, end)) for point in curve)

        middle, across = (start + end) / 2, 1j * (end - start) / abs(end - start)
        return (
            middle
            if abs(end - start) < 2
            else min((middle + bow * across for bow in _BOWS), key=hidden)
        )

    def _covers(self, point: complex, ends: tuple[complex, complex]) -> bool:
        nearest = complex(round(point.real), round(point.imag))
        if not (0 <= nearest.real <= self.corner.real and 0 <= nearest.imag <= self.corner.imag):
            return True
        gap = point - nearest
        near = abs(gap.real) * (self.width + _GAP) < self.width / 2 + 2 and abs(gap.imag) < 0.25
        return near and nearest in self.taken and nearest not in ends


def label_text(label: Label | None) -> str:
    """Return a label as it is drawn: `?` for a node without one."""
    return "?" if label is None else str(label)


def label_fills(labels: set[str]) -> dict[str, str]:
    """Colour by a hash, so that a label keeps its colour from graph to graph where it can."""
    fills: dict[str, str] = {}
    free: list[str] = []
    for label in sorted(labels):
        free = free or list(_FILLS)
        wanted = _FILLS[zlib.crc32(printable(label).encode()) % len(_FILLS)]
        fills[label] = free.pop(free.index(wanted) if wanted in free else 0)
    return fills


def _draw_edge(canvas: Canvas, band: _Band, source: int, other: _Band, target: int) -> None:
    start, end = band.points[source], other.points[target]
    x, y = band.place(start)
    if other is not band:
        canvas.path("M", x, y, "L", *other.place(end), color="#dfe3ea")
    elif source == target:
        canvas.path("M", x + 4, y - 12, "c", -2, -16, 16, -16, 8, 0)
    else:
        canvas.path("M", x, y, "Q", *band.place(band.bend(start, end)), *band.place(end))


def arrange(n_nodes: int, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return a free (column, row) for each node, near its neighbours. Grids keep their shape.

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
    closed_up = [np.unique(axis, return_inverse=True)[1] for axis in chosen.T]  # no empty lines
    return np.column_stack(closed_up).astype(float)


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
