"""The geometry of a page's boxes, in units of its usual line height."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from structkit.core.crf.pages.sight import lines_of_sight
from structkit.core.inference._messages import connect
from structkit.core.structures.factor_graph import Flags, Floats, Indices
from structkit.core.structures.page import Page

_THINNEST = 1e-3
_LEVELS_TRIED = 13
_WIDEST_GAP_IN_A_STACK = 1.5


@dataclass(frozen=True)
class Links:
    """Lines of sight in one direction: `pairs[link]` are two boxes, `gaps[link]` apart.

    `following[box]` is the shortest link that leaves a box and `preceding[box]` the shortest that
    arrives, or -1.
    """

    pairs: Indices
    gaps: Floats
    following: Indices
    preceding: Indices

    @classmethod
    def of(cls, pairs: Indices, starts: Floats, ends: Floats) -> Self:
        """Return the links of boxes that reach from `starts` to `ends` in the links' direction."""
        gaps = starts[pairs[:, 1]] - ends[pairs[:, 0]]
        order = np.argsort(gaps, kind="stable")
        shortest = np.full((2, len(starts)), -1)
        for side in (0, 1):
            boxes, first = np.unique(pairs[order, side], return_index=True)
            shortest[side, boxes] = order[first]
        return cls(pairs, gaps, *shortest)

    def mutual(self) -> Flags:
        """Tell for each link whether it is the shortest at both of its ends."""
        links = np.arange(len(self.pairs))
        leaves: Flags = self.following[self.pairs[:, 0]] == links
        arrives: Flags = self.preceding[self.pairs[:, 1]] == links
        return leaves & arrives

    def nearest(self, forwards: bool) -> tuple[Indices, Floats]:
        """Return each box's nearest neighbour and the gap to it, or -1 and infinity."""
        links = self.following if forwards else self.preceding
        far_ends = self.pairs[:, 1] if forwards else self.pairs[:, 0]
        # The link -1, which stands for none, picks the value that is appended.
        return np.append(far_ends, -1)[links], np.append(self.gaps, np.inf)[links]


class PageGeometry:
    """The sides of a page's boxes, and their lines of sight `downwards` and `rightwards`."""

    def __init__(self, page: Page) -> None:
        bounds = np.array([box.bounds for box in page.boxes])
        heights = bounds[:, 3] - bounds[:, 1]
        unit = max(float(np.median(heights[heights > 0])), 1e-3) if heights.any() else 1.0
        self.left, self.top, right, bottom = bounds.T / unit
        self.right = np.maximum(right, self.left + _THINNEST)
        self.bottom = np.maximum(bottom, self.top + _THINNEST)
        self.width, self.height = self.right - self.left, self.bottom - self.top
        self.centre, self.middle = self.left + self.width / 2, self.top + self.height / 2
        self.page_width = max(page.width / unit, self.right.max(), _THINNEST)

        # Boxes are narrowed first, since OCR lets neighbours overlap a little.
        margin = np.minimum(self.width / 4, 0.25)
        pairs = lines_of_sight(self.left + margin, self.right - margin, self.middle)
        self.downwards = Links.of(pairs, self.top, self.bottom)
        margin = self.height / 5
        pairs = lines_of_sight(self.top + margin, self.bottom - margin, self.centre)
        self.rightwards = Links.of(pairs, self.left, self.right)

    def least_coverage(self, tops: Floats, bottoms: Floats) -> Floats:
        """Return the least share of the page's width that boxes cover between two levels."""
        levels = np.linspace(tops, bottoms, _LEVELS_TRIED + 2)[1:-1]
        covered = np.zeros(levels.shape)
        for sides, sign in ((self.top, 1), (self.bottom, -1)):
            order = np.argsort(sides)
            passed = np.append(0, np.cumsum(self.width[order]))
            covered += sign * passed[np.searchsorted(sides[order], levels)]
        return np.asarray(covered.min(axis=0) / self.page_width)

    def stack_sizes(self) -> Floats:
        """Count the boxes in each box's stack: a run of mutually nearest ones, set close."""
        links = self.downwards
        stacked = links.pairs[links.mutual() & (links.gaps < _WIDEST_GAP_IN_A_STACK)]
        stacks = connect(len(self.top), *np.ascontiguousarray(stacked.T))
        return np.bincount(stacks)[stacks].astype(float)
