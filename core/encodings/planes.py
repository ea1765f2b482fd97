"""Arcs as brackets in planes (Gómez-Rodríguez, Roca and Vilares, EMNLP 2023).

Within a plane, arcs that point the same way do not cross, so one stack per plane and direction
decodes them. A word says where its own arc comes from, whether it is the farthest dependent on
that side in that plane, and whether it has left and right dependents in each plane.
"""

from dataclasses import dataclass
from typing import ClassVar

from structkit.core.encodings.dependency import HEADLESS, DependencyEncoding
from structkit.core.encodings.encoding import Columns
from structkit.core.encodings.lifting import non_projective
from structkit.core.structures.dependency_tree import DependencyTree


@dataclass(frozen=True, kw_only=True)
class PlanarBits(DependencyEncoding):
    """The bits are: head on the left; second plane, if there are two; farthest; and for each
    plane, has left dependents and has right dependents.
    """

    n_planes: ClassVar[int]
    layouts: ClassVar = {"single": ((0, 1),), "multi": ((0,), (1,)), "combined": ((0,), (1,))}
    lossless = False

    def encode_parts(self, tree: DependencyTree) -> Columns:
        heads, planes = _assign_planes(tree.heads, self.n_planes)
        farthest: dict[tuple[int, int, bool], int] = {}  # by head, plane and rightwardness
        for word, (head, plane) in enumerate(zip(heads, planes, strict=True), 1):
            if head < word or (head, plane, False) not in farthest:
                farthest[head, plane, head < word] = word
        labels = []
        for word, (head, plane) in enumerate(zip(heads, planes, strict=True), 1):
            bits = [head < word, *[plane == 1] * (self.n_planes - 1)]
            bits.append(farthest[head, plane, head < word] == word)
            bits += [(word, p, right) in farthest for p in range(self.n_planes) for right in (0, 1)]
            labels.append("".join("01"[bit] for bit in bits))
        return [labels, self.escaped(tree.relations)]

    def decode_parts(
        self, words: list[str], tags: list[str], parts: Columns
    ) -> tuple[DependencyTree, bool]:
        n, width = self.n_planes, 3 * self.n_planes + 1
        labels = [label.ljust(width, "?") for label in parts[0]]
        heads = [HEADLESS] * len(words)
        for rightward in (True, False):
            stacks: list[list[int]] = [[0] if rightward else [] for _ in range(n)]
            order = range(1, len(words) + 1)
            for word in order if rightward else reversed(order):
                bits = labels[word - 1]
                stack = stacks[n == 2 and bits[1] == "1"]
                if bits[0] == "01"[rightward] and stack:
                    heads[word - 1] = stack.pop() if bits[n] == "1" else stack[-1]
                for plane in range(n):
                    if bits[n + 1 + 2 * plane + rightward] == "1":
                        stacks[plane].append(word)
        return self.repair(words, tags, heads, parts[1])


def _assign_planes(heads: list[int], n_planes: int) -> tuple[list[int], list[int]]:
    """Give heads and a plane for each arc, lifting the arcs that fit in none."""
    heads = list(heads)
    while suspects := non_projective(heads):
        planes, clashes = _colour(heads, suspects, n_planes)
        if not clashes:
            return heads, planes
        for word, above in [(word, heads[heads[word - 1] - 1]) for word in clashes]:
            heads[word - 1] = above
    return heads, [0] * len(heads)


def _colour(heads: list[int], suspects: list[int], n_planes: int) -> tuple[list[int], set[int]]:
    """Put crossing arcs in different planes. Of two that cross, one is always a suspect."""
    crossed: dict[int, list[int]] = {}
    for word in suspects:
        low, high = sorted((word, heads[word - 1]))
        for other, head in enumerate(heads, 1):
            start, end = min(other, head), max(other, head)
            same_way = (head < other) == (heads[word - 1] < word)
            if same_way and (low < start < high < end or start < low < end < high):
                crossed.setdefault(word, []).append(other)
                crossed.setdefault(other, []).append(word)
    plane_of: dict[int, int] = {}
    clashes: set[int] = set()
    liftable = set(suspects)
    # Each group starts at a projective arc, so the second plane holds the unusual ones.
    for first in sorted(crossed, key=lambda word: (word in liftable, word)):
        group = [] if first in plane_of else [first]
        plane_of.setdefault(first, 0)
        for word in group:
            for other in crossed[word]:
                if other not in plane_of:
                    plane_of[other] = (plane_of[word] + 1) % n_planes
                    group.append(other)
                if plane_of[other] == plane_of[word] and not clashes & {word, other}:
                    clashes.add(other if other in liftable else word)
    return [plane_of.get(word, 0) for word in range(1, len(heads) + 1)], clashes
