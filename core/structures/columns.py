"""One string for each of many words, held as numbers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from structkit.core.structures import _columns

Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[np.object_]
Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Column:
    """Word `i` has the string `values[numbers[i]]`, so work on a string is done once for all.

    >>> column = Column.of(["the", "owl", "the"])
    >>> column.numbers.tolist(), column.map(str.upper).tolist()
    ([0, 1, 0], ['THE', 'OWL', 'THE'])
    """

    values: Strings
    numbers: Indices

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        """Number the distinct strings in the order in which they first appear."""
        numbers = np.empty(len(cells), np.int64)
        return cls(objects(_columns.number(list(cells), numbers)), numbers)

    @classmethod
    def filled(cls, value: str, n_words: int) -> "Column":
        """Return a column in which every word has the same string."""
        return cls(objects([value]), np.zeros(n_words, np.int64))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, words: slice | Indices | Flags) -> "Column":
        return Column(self.values, self.numbers[words])

    def strings(self) -> Strings:
        """Return an array with each word's string."""
        return self.values[self.numbers]

    def tolist(self) -> list[str]:
        cells: list[str] = self.strings().tolist()
        return cells

    def map(self, function: Callable[[str], str]) -> "Column":
        """Return the column with a function applied, once, to each distinct string."""
        return Column(objects(map(function, self.values.tolist())), self.numbers)

    def map_containing(self, characters: str, function: Callable[[str], str]) -> "Column":
        """Return what `map` does, for a function that changes only strings with such characters."""
        values = self.values.copy()
        for place in _columns.containing(values.tolist(), characters):
            values[place] = function(values[place])
        return Column(values, self.numbers)

    def holds(self, test: Callable[[str], bool]) -> Flags:
        """Tell for each word whether its string passes the test."""
        return np.fromiter(map(test, self.values.tolist()), bool)[self.numbers]

    def replaced(self, words: Indices | Flags, value: str) -> "Column":
        """Return a copy in which some words have another string."""
        numbers = self.numbers.copy()
        numbers[words] = len(self.values)
        return Column(objects([*self.values.tolist(), value]), numbers)


def objects(items: Iterable[Any]) -> NDArray[np.object_]:
    """Return the items as a one-dimensional array, whatever they are."""
    return np.fromiter(items, object)


def indices(numbers: Iterable[int]) -> Indices:
    """Return the numbers as an array of 64-bit integers."""
    return np.fromiter(numbers, np.int64)


def starts_of(lengths: Indices) -> Indices:
    """Return where each of some consecutive runs starts, given their lengths."""
    starts: Indices = lengths.cumsum() - lengths
    return starts


def ranges(starts: Indices, lengths: Indices, step: int = 1) -> Indices:
    """Concatenate the ranges with these starts and lengths.

    >>> ranges(np.array([10, 0]), np.array([2, 3])).tolist()
    [10, 11, 0, 1, 2]
    """
    firsts: Indices = (starts - step * starts_of(lengths)).repeat(lengths)
    return firsts + step * np.arange(len(firsts))


def runs(items: list[Item], lengths: Indices) -> list[list[Item]]:
    """Cut a list into consecutive runs of these lengths."""
    return [items[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]
