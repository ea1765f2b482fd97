"""The operations that fetch a message's operands. `messages.py` plans them, and `updates.py` runs
them. Each result's first axis is the batch's.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from structkit.core.inference.mean_field.tensors import Backend, Tensor
from structkit.core.logic.arithmetic import compare
from structkit.core.logic.formulas import Equal
from structkit.core.logic.tables import Rows, Table


class TensorIndex(NamedTuple):
    """Where some terms lie in a tensor, as a key that is equal for equal work.

    Each of `places` is ("entity", position), ("axis", n) for the nth of `shape`, or ("row",
    variable) for a column of `rows`, which run along the first of `shape`.
    """

    places: tuple[tuple[str, Any], ...]
    shape: tuple[int, ...]
    rows: Rows | None

    @property
    def plain(self) -> bool:
        """Whether this is the whole tensor, with its axes in order."""
        return self.places == tuple(("axis", n) for n in range(len(self.shape)))

    def arrays(self) -> list[Any]:
        """Return an index array for each term. Together they broadcast to `shape`."""
        arrays = []
        for source, value in self.places:
            shape = [1] * len(self.shape)
            if source == "axis":
                shape[value] = self.shape[value]
                entities = np.arange(self.shape[value])
            elif source == "row" and self.rows:
                shape[0] = self.rows.count
                entities = self.rows.columns[value]
            else:
                entities = value
            arrays.append(np.reshape(entities, shape))
        return arrays


@dataclass(frozen=True, eq=False)
class ByIdentity:
    """Lets an array be a node's setting, which must be hashable."""

    array: Any


def gather(backend: Backend, tensor: Tensor, index: TensorIndex) -> Tensor:
    """Return the part of a predicate's tensor at `index`."""
    places = [backend.indices(array) if array.ndim else int(array) for array in index.arrays()]
    return tensor[(slice(None), *places)]


def look_up(backend: Backend, table: Table, index: TensorIndex) -> Tensor:
    """Return the facts at `index`."""
    return backend.floats(table.dense() if index.plain else table.lookup(index.arrays()))[None]


def same_entities(backend: Backend, index: TensorIndex) -> Tensor:
    """Return 1 where two terms name the same entity."""
    return backend.floats(np.equal(*index.arrays()))[None]


def compare_numbers(
    backend: Backend, comparison: Equal, numbers: ByIdentity, index: TensorIndex
) -> Tensor:
    """Return 1 where a comparison of numbered entities holds."""
    return backend.floats(compare(comparison, numbers.array, index.arrays()))[None]


def constant(backend: Backend, values: Any) -> Tensor:
    """Return a fixed number or vector."""
    return backend.floats([values])


def weights_at(backend: Backend, weights: Tensor, slots: ByIdentity, index: TensorIndex) -> Tensor:
    """Return a rule's weight for each choice of its `+` constants."""
    return weights[backend.indices(slots.array[tuple(index.arrays())])][None]


def one_over_sum(_: Backend, mask: Tensor) -> Tensor:
    """Return the factor that turns a sum over the entities of a mask into their mean."""
    return 1 / mask.sum(1).clip(min=1)
