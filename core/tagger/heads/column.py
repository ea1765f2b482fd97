"""A column of labels that are chosen word by word, such as tags."""

from collections.abc import Sequence

import numpy as np

from structkit.core.formats.conll_table import ConllTable
from structkit.core.inference.chain import forward_backward, topk
from structkit.core.metrics.labels import label_scores
from structkit.core.structures.columns import Column, Indices, objects
from structkit.core.structures.sentence import UPOS
from structkit.core.tagger._choices import best_labels
from structkit.core.tagger.example import BLANK, Example
from structkit.core.tagger.heads.head import Evaluation, Head, accuracy
from structkit.core.tagger.prediction import Annotation, Confidence, Prediction, Ranked
from structkit.core.tagger.schema import CONLL_COLUMNS, UNIVERSAL_TAGS, Task
from structkit.core.tagger.scores import Matrix, Scores, log_softmax


class ColumnHead(Head):
    """Predicts the column that is named after its one task.

    Unless it `is_result`, `evaluate` gives no scores, so it has no say in choosing a checkpoint.
    """

    def __init__(self, task: Task, is_result: bool = False) -> None:
        self.name, self.tasks, self.is_result = task.name, [task], is_result
        self.labels = objects(task.labels)

    def argmax(self, scores: Scores) -> Indices:
        """Return the number of each word's best label."""
        return best_labels(scores[self.name])

    def chain(self, scores: Scores) -> tuple[Matrix, Matrix]:
        """Return one sentence's emissions and transitions. Here the latter are all zero."""
        size = len(self.labels)
        return log_softmax(scores[self.name]), np.zeros((size, size), np.float32)

    def annotate(self, scores: Scores, annotation: Annotation) -> None:
        self.assign(self.argmax(scores), annotation)

    def assign(self, best: Indices, annotation: Annotation) -> None:
        """Label the words of a batch with the labels that have these numbers."""
        annotation.columns[self.name] = Column(self.labels, best)

    def topk(self, scores: Scores, best: Prediction, k: int) -> list[Ranked]:
        emissions, transitions = self.chain(scores)
        log_z, _, _ = forward_backward(emissions, transitions)
        paths = topk(emissions, transitions, k)
        return [Ranked(self.labels[path].tolist(), score - log_z) for score, path in paths]

    def confidence(self, scores: Scores, best: Prediction, temperature: float) -> Confidence:
        emissions, transitions = self.chain(scores)
        log_z, marginals, _ = forward_backward(emissions, transitions)
        ((score, path),) = topk(emissions, transitions, 1)
        by_word = marginals[np.arange(len(path)), path].round(4).tolist()
        return Confidence(round(float(np.exp(score - log_z)), 4), by_word)

    def evaluate(self, gold: Sequence[Example], found: Sequence[Prediction]) -> Evaluation:
        if not self.is_result:
            return Evaluation()
        if self.name in CONLL_COLUMNS:
            scores = accuracy("accuracy", self.name, gold, found, unknown=BLANK)
            return Evaluation(scores, decisive="accuracy" if scores else None)
        known = [i for i, example in enumerate(gold) if self.name in example.columns]
        if not known:
            return Evaluation()
        expected = [gold[i].columns[self.name] for i in known]
        totals = label_scores(expected, [found[i].columns[self.name] for i in known])
        keys = ["accuracy", "f1"] if "f1" in totals else ["accuracy"]
        return Evaluation({key: totals[key] for key in keys}, decisive=keys[-1])

    def write_conll(self, annotation: Annotation, table: ConllTable) -> None:
        """Write the column to its place in CoNLL-U, or else to MISC.

        A label file does not name its columns, so of those only universal tags have a place. The
        tags of a parser that learnt from label files are written by its tree's head.
        """
        column = annotation.columns[self.name]
        if self.name in CONLL_COLUMNS:
            table.fill(CONLL_COLUMNS[self.name], column)
        elif (annotation.arcs or annotation.phrases) and not self.is_result:
            return
        elif UNIVERSAL_TAGS.issuperset(self.labels):
            table.fill(UPOS, column)
        else:
            table.set_misc(self.name.capitalize(), column)
