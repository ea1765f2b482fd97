"""Morphological features: the FEATS column, from a task for each attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from structkit.core.formats.conll_table import ConllTable
from structkit.core.structures.columns import Column, Indices, indices, objects, starts_of
from structkit.core.structures.sentence import FEATS
from structkit.core.tagger._cells import choose_cells
from structkit.core.tagger.example import BLANK, Example
from structkit.core.tagger.heads.head import Evaluation, Head, accuracy
from structkit.core.tagger.prediction import Annotation, Prediction
from structkit.core.tagger.schema import Schema, Task
from structkit.core.tagger.scores import Scores

ATTRIBUTE_TASK = "feats:"
"""What the name of an attribute's task starts with."""


def attribute_values(cell: str) -> dict[str, str]:
    """Split a FEATS cell. An item without a value, as CoNLL-X files have them, is a flag.

    >>> attribute_values("Case=Nom|pl"), attribute_values("_")
    ({'Case': 'Nom', 'pl': 'Yes'}, {})
    """
    items = (item.partition("=") for item in cell.split("|") if item != BLANK)
    return {name: value or "Yes" for name, _, value in items}


def cell_numbers(schema: Schema) -> dict[str, int]:
    """Return a number for each cell that a model can predict."""
    every_cell = (cell for cells in schema.feats.values() for cell in cells)
    return {cell: number for number, cell in enumerate(dict.fromkeys(every_cell))}


def cell_labels(tasks: Sequence[Task], cells: Sequence[str]) -> Indices:
    """Return `[tasks, cells]`: the number of the label that each cell has for each attribute."""
    by_cell = list(map(attribute_values, cells))
    labels = np.empty((len(tasks), len(cells)), np.int64)
    for row, task in zip(labels, tasks, strict=True):
        attribute = task.name.removeprefix(ATTRIBUTE_TASK)
        numbers = {label: number for number, label in enumerate(task.labels)}
        row[:] = [numbers[values.get(attribute, BLANK)] for values in by_cell]
    return labels


@dataclass(frozen=True, slots=True)
class _Choice:
    """The numbers of the cells that a word may get, and their labels as `[cells, attributes]`.

    A label is numbered among those of all the attributes. An attribute in which the cells agree
    cannot change the choice, and is left out.
    """

    cells: Indices
    labels: Indices


class FeatsHead(Head):
    """A word gets the best of the cells that training had with its part of speech.

    So attributes that never go together are never joined. A cell's score is the sum of its values'
    scores, and training takes a softmax over the cells.
    """

    name = "feats"

    def __init__(self, schema: Schema) -> None:
        self.tasks = [task for task in schema.tasks if task.name.startswith(ATTRIBUTE_TASK)]
        self._tags = schema.tag_column
        number_of = cell_numbers(schema)
        self._cells = objects(number_of)
        labels = cell_labels(self.tasks, list(number_of))
        labels += starts_of(indices(len(task.labels) for task in self.tasks))[:, None]

        def choice(cells: Indices) -> _Choice:
            if not len(cells):
                raise ValueError("a part of speech has no cell of features")
            candidates = labels[:, cells]
            differ = (candidates != candidates[:, :1]).any(1)
            return _Choice(cells, np.ascontiguousarray(candidates[differ].T))

        self._any_cell = choice(np.arange(len(number_of)))
        self._by_tag = {
            tag: choice(indices(number_of[cell] for cell in cells))
            for tag, cells in schema.feats.items()
        }

    @classmethod
    def for_schema(cls, schema: Schema) -> Self | None:
        return cls(schema) if schema.feats else None

    def annotate(self, scores: Scores, annotation: Annotation) -> None:
        tags = annotation.column_or_blank(self._tags)
        # Words with one tag have the same cells to choose from, so they are scored together.
        by_word = np.concatenate([scores[task.name] for task in self.tasks], 1)
        best = np.empty(len(tags), np.int64)
        for number in np.flatnonzero(np.bincount(tags.numbers)).tolist():
            choice = self._by_tag.get(tags.values[number], self._any_cell)
            (words,) = (tags.numbers == number).nonzero()
            choose_cells(by_word, words, choice.cells, choice.labels, best)
        annotation.columns[self.name] = Column(self._cells, best)

    def evaluate(self, gold: Sequence[Example], found: Sequence[Prediction]) -> Evaluation:
        return Evaluation(accuracy("feats", self.name, gold, found))

    def write_conll(self, annotation: Annotation, table: ConllTable) -> None:
        table.fill(FEATS, annotation.columns[self.name], overwrite=table.overwrite)
