"""What rules add to the scores of training sentences, so that the weights are fitted under them.

Most rules leave a sentence a plain chain. A rule about one word adds to that word's scores, and a
hard rule about neighbours forbids the same transitions everywhere. Any other rule, such as "at most
one date", *ties* words together, and the sentence is then summed over by a junction tree.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from structkit.core.base import limits
from structkit.core.constraints.problem import LabellingProblem
from structkit.core.crf.chains.model import COLUMN, Floats
from structkit.core.crf.examples import gold_labels
from structkit.core.inference.elimination import BUDGET, JunctionTree
from structkit.core.structures.factor_graph import FactorGraph, Indices

_SENTENCE_BUDGET = replace(BUDGET, operations=2**25)
"""A tenth of a second, which every step of training spends again."""
_MOST_TIED_SCORES = limits.GRAPH_SCORES // 4
"""Each is held several times over."""
_REMEDY = "Train without the rules that count or span many words, and apply those at prediction."


class TiedSentence:
    """A training sentence that its rules make more than a chain."""

    def __init__(self, problem: LabellingProblem, gold: Indices) -> None:
        self.n_words = len(problem.variables[COLUMN])
        self._graph = problem.factors
        self._gold_cells = self._graph.cells(gold)
        self._tree = JunctionTree(self._graph, _SENTENCE_BUDGET)
        if not self._tree.affordable:
            cause = "the constraints tie too many of this sentence's words to train under them."
            raise problem.graph.place.error(cause, _REMEDY)

    def loss(self, word_scores: Floats, transitions: Floats) -> tuple[float, Floats, Floats]:
        """Return the negative log likelihood, and its gradient for each of the two arguments."""
        tables = self._graph.tables
        words = slice(word_scores.size)
        neighbours = slice(tables[0], tables[self.n_words - 1])
        scores = self._graph.scores.copy()
        scores[words] += word_scores.ravel()
        scores[neighbours] += np.tile(transitions.ravel(), self.n_words - 1)
        found = self._tree.marginals(scores)
        slopes = found.values.astype(np.float32)
        slopes[self._gold_cells] -= 1
        return (
            found.log_z - scores[self._gold_cells].sum(),
            slopes[words].reshape(word_scores.shape),
            slopes[neighbours].reshape(-1, *transitions.shape).sum(axis=0),
        )


@dataclass(frozen=True)
class RuleScores:
    """`order` numbers the sentences that stay chains, and then the `tied` ones.

    `words[word, label]` and `transitions[label, next label]` are added to the chains' scores.
    """

    order: list[int]
    words: Floats
    transitions: Floats
    tied: list[TiedSentence]


def collect_rule_scores(problems: Iterable[LabellingProblem], n_labels: int) -> RuleScores:
    """Sort sentences that have only their rules' scores into chains and tied ones.

    Refuses gold labels that break a constraint, and rules that are too costly to train under.
    """
    chains: dict[int, Floats] = {}
    tied: dict[int, TiedSentence] = {}
    transitions = None
    n_tied_scores = 0
    for number, problem in enumerate(problems):
        graph, gold = problem.factors, gold_labels(problem)
        if _is_chain(graph, len(problem.variables[COLUMN])):
            tables = graph.scores[graph.tables[0] :].reshape(-1, n_labels, n_labels)
            if transitions is None and len(tables):
                transitions = tables[0]
            if (tables == transitions).all():
                chains[number] = graph.unary.reshape(-1, n_labels).astype(np.float32)
                continue
        n_tied_scores += len(graph.scores)
        if n_tied_scores > _MOST_TIED_SCORES:
            cause = f"training under the constraints takes over {_MOST_TIED_SCORES:,} scores."
            raise problem.graph.place.error(cause, _REMEDY)
        tied[number] = TiedSentence(problem, gold)
    if transitions is None:
        transitions = np.zeros((n_labels, n_labels))
    words = np.concatenate([np.zeros((0, n_labels), np.float32), *chains.values()])
    return RuleScores([*chains, *tied], words, transitions.astype(np.float32), list(tied.values()))


def _is_chain(graph: FactorGraph, n_words: int) -> bool:
    """Tell whether the rules have added no variable, edge or constraint."""
    return (len(graph.sizes), len(graph.edges), len(graph.constraints)) == (n_words, n_words - 1, 0)
