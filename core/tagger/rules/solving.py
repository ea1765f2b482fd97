"""One sentence's columns under rules: their best labels, the next best, and their probabilities."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from structkit.core.base.threads import stop_if_unwanted
from structkit.core.constraints.problem import GraphRules, LabellingProblem
from structkit.core.inference.marginals import marginals
from structkit.core.inference.nbest import next_best
from structkit.core.inference.solution import Deadline
from structkit.core.inference.solve import solve
from structkit.core.structures.columns import Indices
from structkit.core.structures.factor_graph import FactorGraph
from structkit.core.structures.typed_graph import Place, TypedGraph
from structkit.core.tagger.prediction import Confidence, Prediction, Ranked, Unsolved
from structkit.core.tagger.rules.columns import RuleColumn
from structkit.core.tagger.scores import Scores


@dataclass(frozen=True, slots=True)
class Solver:
    """Each search for one sentence may take `time_limit` seconds."""

    columns: Mapping[str, RuleColumn]
    rules: GraphRules
    time_limit: float | None

    def argmax(self, scores: Scores, sentence: Prediction, rules: GraphRules) -> Indices | Unsolved:
        """Return `[column, word]`: the numbers of the best labels under some of the rules."""
        problem = self.problem(scores, sentence, rules)
        best = solve(problem.factors, time_limit=self.time_limit, explain=False)
        if best.labels is not None:
            return best.labels[np.stack(list(problem.variables.values()))]
        if best.status != "infeasible":
            return Unsolved(best.status, [])
        unfolded = problem.unfolded()
        conflict = solve(unfolded.factors, time_limit=self.time_limit).conflict
        return Unsolved(best.status, list(map(str, unfolded.sources(conflict))))

    def problem(self, scores: Scores, sentence: Prediction, rules: GraphRules) -> LabellingProblem:
        """Return a sentence's problem. Every search starts here, so this is where Ctrl-C acts."""
        stop_if_unwanted()
        nodes, edges = {}, []
        for name, column in self.columns.items():
            nodes[name], column_edges = column.graph(scores, sentence)
            edges += column_edges
        place = Place(f"a sentence of {len(sentence.words):,} words")
        return LabellingProblem(TypedGraph(place.path, nodes, tuple(edges), (), place), rules)


@dataclass(frozen=True, slots=True)
class ColumnSearch:
    """Stands in for the `topk` and `confidence` of the head whose column has this `name`."""

    solver: Solver
    name: str

    def topk(self, scores: Scores, best: Prediction, k: int) -> list[Ranked]:
        """Return up to k label sequences for one column that are valid beside the other columns.

        A score is a log probability among those.
        """
        if best.unsolved:
            return []
        problem, name = self.solver.problem(scores, best, self.solver.rules), self.name
        graph = self._fixed(problem, best, self.solver.columns.keys() - {name})
        # This sets the variables that rules add, and keeps the written labels first among equals.
        first = solve(self._fixed(problem, best, self.solver.columns), explain=False)
        found, _ = next_best(graph, first, k, self._deadline())
        log_z = marginals(graph, self._deadline()).log_z
        labels = [(problem.labels(s.labels)[name], s.score) for s in found if s.labels is not None]
        return [Ranked(sequence, min(score - log_z, 0.0)) for sequence, score in labels]

    def confidence(self, scores: Scores, best: Prediction, temperature: float) -> Confidence:
        """Return the probability of a column's labels among all valid labellings, and of each."""
        if best.unsolved:
            return Confidence(0.0, [0.0] * len(best.words))
        problem, name = self.solver.problem(scores, best, self.solver.rules), self.name
        free = marginals(problem.factors, self._deadline())
        fixed = marginals(self._fixed(problem, best, [name]), self._deadline())
        chosen = self.solver.columns[name].numbers(best.columns[name])
        by_word = problem.by_type(free.values)[name][np.arange(len(chosen)), chosen]
        whole = math.exp(min(fixed.log_z - free.log_z, 0.0))
        return Confidence(round(whole, 4), by_word.round(4).tolist())

    def _fixed(
        self, problem: LabellingProblem, best: Prediction, names: Collection[str]
    ) -> FactorGraph:
        """Return the graph in which some columns can have only the labels that were written."""
        factors = problem.factors
        scores = factors.scores.copy()
        for name in names:
            column = self.solver.columns[name]
            is_other = column.numbers(best.columns[name])[:, None] != np.arange(len(column.labels))
            words, labels = is_other.nonzero()
            scores[factors.starts[problem.variables[name][words]] + labels] = -np.inf
        return replace(factors, scores=scores)

    def _deadline(self) -> Deadline:
        return Deadline.after(self.solver.time_limit)
