"""Lemmas, from each word and the tags that it was given."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from structkit.core.formats.conll_table import ConllTable
from structkit.core.structures.columns import Column, objects
from structkit.core.structures.phrase_tree import unescape_word
from structkit.core.structures.sentence import LEMMA
from structkit.core.tagger.example import BLANK, Example
from structkit.core.tagger.heads.head import Evaluation, Head, accuracy
from structkit.core.tagger.lemmatiser import LemmaTable, Lemmatiser
from structkit.core.tagger.prediction import Annotation, Prediction
from structkit.core.tagger.schema import Schema
from structkit.core.tagger.scores import Scores


class LemmaHead(Head):
    """Reads no scores, only earlier columns. `tags` names the one with the parts of speech."""

    name = "lemma"

    def __init__(self, table: LemmaTable, tags: str | None) -> None:
        self.tasks, self._tags = [], tags
        self._lemmatiser = Lemmatiser(table)

    @classmethod
    def for_schema(cls, schema: Schema) -> Self | None:
        return None if schema.lemmas is None else cls(schema.lemmas, schema.tag_column)

    def annotate(self, scores: Scores, annotation: Annotation) -> None:
        """Look up each distinct triple of word, tag and features once."""
        plain_words = annotation.batch.words.map_containing("-", unescape_word)
        columns = [plain_words, *map(annotation.column_or_blank, (self._tags, "feats"))]
        sizes = [len(column.values) for column in columns]
        triples = np.ravel_multi_index([column.numbers for column in columns], sizes)
        distinct, numbers = np.unique(triples, return_inverse=True)
        by_column = zip(columns, np.unravel_index(distinct, sizes), strict=True)
        words, tags, cells = (column.values[places].tolist() for column, places in by_column)
        lemmas = objects(self._lemmatiser.each(words, tags, cells))
        annotation.columns[self.name] = Column(lemmas, numbers)

    def evaluate(self, gold: Sequence[Example], found: Sequence[Prediction]) -> Evaluation:
        return Evaluation(accuracy("lemmas", self.name, gold, found, unknown=BLANK))

    def write_conll(self, annotation: Annotation, table: ConllTable) -> None:
        table.fill(LEMMA, annotation.columns[self.name], overwrite=table.overwrite)
