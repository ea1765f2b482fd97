"""A linear model that decides, after each item of a sequence, whether a unit ends there.

The rules' answer is worth a fixed score, and the weights are fitted on top of it with a squared
hinge loss. Where the rules are right on the treebank nothing is learnt, so they still hold for
whatever a small treebank does not show.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

REACH = 5
"""How many items away a template may look."""

_BITS = 22
_MOST_WEIGHTS = 40_000
_VIEWS = "wlsectgr"
_MIX = np.uint32(0x9E3779B1)


@dataclass(frozen=True, slots=True)
class Items:
    """Texts in order; whether a space follows each; whether the rules end a unit after it."""

    texts: Sequence[str]
    spaced: NDArray[np.bool_]
    by_rule: NDArray[np.bool_]


class BoundaryModel:
    """Hashed weights over `templates`.

    A template such as `l0 s1` joins views of the items at those offsets, where 0 is the item
    before the boundary. The views are w (the word), l (in lower case), s (shape and length),
    e (ending), c and t (the class of its first and its last character), g (whether a gap follows)
    and r (the rules' answer).
    """

    def __init__(
        self, templates: Sequence[str], slots: NDArray[Any], weights: NDArray[Any]
    ) -> None:
        self.templates, self.slots, self.weights = list(templates), slots, weights
        self._parts = [
            [(_VIEWS.index(part[0]), range(-REACH, REACH + 1).index(int(part[1:]))) for part in t]
            for t in map(str.split, templates)
        ]
        self._table = np.zeros(2**_BITS, np.float16)
        self._table[slots] = weights

    @classmethod
    def untrained(cls, templates: Sequence[str] = ()) -> "BoundaryModel":
        return cls(templates, np.zeros(0, np.uint32), np.zeros(0, np.float16))

    @classmethod
    def learn(
        cls,
        templates: Sequence[str],
        items: Items,
        ends: Sequence[bool],
        asked: NDArray[np.bool_],
        penalty: float,
    ) -> "BoundaryModel":
        """Fit the weights to the true `ends`, at the items where `asked` holds."""
        truth, by_rule = np.array(ends, bool)[asked], items.by_rule[asked]
        if (truth == by_rule).all():
            return cls.untrained()
        features = cls.untrained(templates)._features(items, asked).T
        # Features met only where rules and truth agree on no end are many, and tell little.
        slots = np.unique(features[truth | by_rule])
        weights = _fit(features, slots, truth, by_rule, penalty)
        kept = np.sort(np.argsort(-np.abs(weights), kind="stable")[:_MOST_WEIGHTS])
        kept = kept[np.abs(weights[kept]) > 1e-3]
        return cls(templates, slots[kept], weights[kept].astype(np.float16))

    def scores(self, items: Items, asked: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Score the boundary after each asked item; above zero, a unit ends."""
        scores = _rule_scores(items.by_rule[asked])
        if self.templates:
            scores += self._table[self._features(items, asked)].sum(0, dtype=np.float32)
        return scores

    def _features(self, items: Items, asked: NDArray[np.bool_]) -> NDArray[np.uint32]:
        """Give the slot of each template (rows) at each asked item (columns)."""
        views = np.zeros((len(_VIEWS), len(items.texts) + 2 * REACH), np.uint32)
        packed = b"".join([_views(text[:40]) for text in items.texts])
        views[:-2, REACH:-REACH] = np.frombuffer(packed, "<u4").reshape(-1, len(_VIEWS) - 2).T
        views[-2:, REACH:-REACH] = items.spaced, items.by_rule
        places = np.flatnonzero(asked)
        needed = {part for parts in self._parts for part in parts}
        columns = {(view, start): views[view, start:].take(places) for view, start in needed}
        features = np.empty((len(self._parts), len(places)), np.uint32)
        for number, (row, parts) in enumerate(zip(features, self._parts, strict=True), 1):
            row[:] = number * 0x85EBCA6B % 2**32
            for part in parts:
                row ^= row >> 15
                row += columns[part]
                row *= _MIX
        return features >> np.uint32(32 - _BITS)


@lru_cache(maxsize=2**16)
def _views(text: str) -> bytes:
    text = text.replace("’", "'")
    lower = text.lower()
    shape = "".join([kind for kind, _ in groupby(map(_character_class, text))])
    kind = shape[0] if shape[0] in "Xxod" else shape[:2]
    views = text, lower, f"{shape}{min(len(text), 5)}", lower[-2:], kind, shape[-1]
    return struct.pack("<6I", *[zlib.crc32(view.encode(errors="replace")) for view in views])


@lru_cache(maxsize=2**12)
def _character_class(character: str) -> str:
    if character.isalpha():
        return "X" if character.isupper() else "x" if character.islower() else "o"
    return "d" if character.isdigit() else character


def _rule_scores(by_rule: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.where(by_rule, np.float32(1), np.float32(-1))


def _fit(
    features: NDArray[np.uint32],
    slots: NDArray[np.uint32],
    truth: NDArray[np.bool_],
    by_rule: NDArray[np.bool_],
    penalty: float,
) -> NDArray[np.float64]:
    """Minimise the squared hinge loss plus `penalty` times the squared weights of `slots`."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array
    from threadpoolctl import threadpool_limits

    column_of = np.full(2**_BITS, -1, np.int32)
    column_of[slots] = np.arange(len(slots))
    all_columns = column_of[features]
    known = all_columns >= 0
    columns, starts = all_columns[known], np.concatenate([[0], known.sum(1).cumsum()])
    # Scaling each feature by its frequency evens out the curvature, which saves iterations.
    scale = (np.bincount(columns, minlength=len(slots)) + 10 * penalty) ** -0.5
    matrix = csr_array((scale[columns], columns, starts), (len(features), len(slots)))
    signs, offsets = _rule_scores(truth), _rule_scores(by_rule)

    def loss(scaled: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slack = np.maximum(0, 1 - signs * (matrix @ scaled + offsets))
        weights = scaled * scale
        gradient = penalty * weights * scale - (signs * slack) @ matrix
        return float(slack @ slack + penalty * weights @ weights) / 2, gradient

    options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-4}
    with threadpool_limits(1):  # the same sums, and so the same model, on any number of cores
        best = minimize(loss, np.zeros(len(slots)), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(best.x * scale)
