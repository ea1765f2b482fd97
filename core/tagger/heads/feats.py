"""Morphological features: the FEATS column, from a task for each attribute."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from structkit.core.formats.conll_table import ConllTable
from structkit.core.structures.columns import Column, Indices, indices, objects, starts_of
from structkit.core.structures.sentence import FEATS
from structkit.core.tagger._choices import best_cells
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


def _deciding_labels(labels: Indices) -> Indices:
    """Turn `[attributes, cells]` over, without the attributes in which all the cells agree."""
    deciding: Indices = labels[(labels != labels[:, :1]).any(1)].T
    return deciding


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

        # Each part of speech has its choice of cells. The last choice, of any cell, is for others.
        self._choice_of_tag = {tag: number for number, tag in enumerate(schema.feats)}
        choices = [
            indices(map(number_of.__getitem__, cells))
            for cells in (*schema.feats.values(), number_of)
        ]
        if not all(map(len, choices)):
            raise ValueError("a part of speech has no cell of features")
        deciding = [_deciding_labels(labels[:, cells]) for cells in choices]
        starts = starts_of(indices(own.size for own in deciding))
        self._choices = np.column_stack([starts, [own.shape for own in deciding]])
        self._labels = np.concatenate([own.ravel() for own in deciding])
        self._candidates = np.concatenate(choices)
        self._first_candidates = starts_of(indices(map(len, choices)))

    @classmethod
    def for_schema(cls, schema: Schema) -> Self | None:
        return cls(schema) if schema.feats else None

    def annotate(self, scores: Scores, annotation: Annotation) -> None:
        tags = annotation.column_or_blank(self._tags)
        any_cell = len(self._choice_of_tag)
        by_tag = indices(self._choice_of_tag.get(tag, any_cell) for tag in tags.values.tolist())
        choices = by_tag[tags.numbers]
        by_attribute = [scores[task.name] for task in self.tasks]
        places = best_cells(by_attribute, choices, self._choices, self._labels)
        best = self._candidates[self._first_candidates[choices] + places]
        annotation.columns[self.name] = Column(self._cells, best)

    def evaluate(self, gold: Sequence[Example], found: Sequence[Prediction]) -> Evaluation:
        return Evaluation(accuracy("feats", self.name, gold, found))

    def write_conll(self, annotation: Annotation, table: ConllTable) -> None:
        table.fill(FEATS, annotation.columns[self.name], overwrite=table.overwrite)
