"""A sentence as a graph, for what Viterbi cannot give: constraints, marginals and n-best lists."""

from collections.abc import Iterator, Sequence

import numpy as np

from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.constraints.labels import States
from structkit.core.constraints.problem import GraphVocabulary, LabellingProblem
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf.chains.model import COLUMN, ChainModel
from structkit.core.crf.chains.templates import Words
from structkit.core.structures.factor_graph import Floats
from structkit.core.structures.sentence import LabelledSentence
from structkit.core.structures.typed_graph import EdgeSet, NodeSet, Place, TypedGraph

ALIASES = {"label": COLUMN, "entity": COLUMN}


class SentenceProblems:
    """Turns the sentences of the file at `path` into problems. Their ids count from 0."""

    def __init__(self, path: str, labels: Sequence[str], rules: RuleFiles) -> None:
        self._path, self._labels, self._rules = path, tuple(labels), rules
        rules.speak_of_sentences(ALIASES)

    def scored(
        self, model: ChainModel, sentences: Sequence[LabelledSentence], first: int
    ) -> Iterator[LabellingProblem]:
        """Yield a problem for each sentence under a model's scores, with ids from `first` on."""
        words = Words(sentences)
        each = np.split(model.score(words).astype(np.float64), words.starts[1:-1])
        transitions = model.weights.transitions.astype(np.float64)
        for number, (sentence, scores) in enumerate(zip(sentences, each, strict=True), first):
            yield self._problem(sentence, number, scores, transitions)

    def unscored(self, sentences: Sequence[LabelledSentence]) -> Iterator[LabellingProblem]:
        """Yield a problem for each sentence, with only the scores that the rules give."""
        count = len(self._labels)
        for number, sentence in enumerate(sentences):
            scores = np.zeros((len(sentence.words), count))
            yield self._problem(sentence, number, scores, np.zeros((count, count)))

    def kept_rules(self) -> KeptRules:
        """Return the rules that a model stores."""
        return self._rules.for_graph().keep(GraphVocabulary({COLUMN: States(self._labels)}))

    def _problem(
        self, sentence: LabelledSentence, number: int, scores: Floats, transitions: Floats
    ) -> LabellingProblem:
        count = len(sentence.words)
        gold, texts = tuple(sentence.labels), tuple(sentence.words)
        nodes = NodeSet(count, None, scores, self._labels, gold, texts)
        pairs = np.arange(count - 1)[:, None] + np.arange(2)
        tables = np.broadcast_to(transitions, (count - 1, *transitions.shape))
        edges = EdgeSet(COLUMN, COLUMN, pairs, "next", scores=tables)
        graph = TypedGraph(number, {COLUMN: nodes}, (edges,), (), Place(self._path, sentence.line))
        return LabellingProblem(graph, self._rules.for_graph(number))
