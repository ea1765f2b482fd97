"""Minimising a loss over the rules' weights, by L-BFGS, whichever way the loss is computed.

Each weight is its rule's parameter, plus one of its own if it is that of a `+` constant. So a rare
constant stays near its rule's weight, and an unseen one gets it.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import HARD, Slots

_LBFGS = {"maxcor": 30, "ftol": 1e-7, "gtol": 1e-6}
_START = 0.1  # not 0, where rules that act through unobserved predicates can have no gradient


@dataclass(frozen=True)
class SearchOptions:
    """`l2` is the pull towards 0, and `iterations` bounds L-BFGS."""

    l2: float = 1.0
    iterations: int = 100
    reporter: Reporter = SILENT


class LearnedWeights(NamedTuple):
    """A value for each slot, and the weight of each rule that was learnt."""

    values: Values
    by_rule: Mapping[Rule, float]

    def rules(self, written: Sequence[Rule], slots: Slots) -> list[Rule]:
        """Return the rules with these weights. One that has none, written or learnt, gets 0."""
        copies = slots.reweighted(written, self.values.tolist())
        return [
            replace(copy, weight=self.by_rule[rule], unweighted=False)
            if rule in self.by_rule
            else replace(rule, weight=0.0 if rule.unweighted else rule.weight)
            for rule, copy in zip(written, copies, strict=True)
        ]


def find_weights(
    loss: Callable[[Values], tuple[float, Values]],
    atoms: int,
    sizes: Mapping[Rule, float],
    slots: Slots,
    search: SearchOptions,
    pooling: float = 0.0,
) -> LearnedWeights:
    """Minimise `loss`, which returns its total over `atoms` atoms and its gradient for each slot.

    `sizes` says how far each rule moves an atom at weight 1. A weight is learnt, and penalised, in
    those units. Rules that are hard, fixed or of size 0 keep their weights.

    With `pooling`, the pull is not towards 0 but towards a common strength, with each rule's
    written sign. That is learnt too, and may be `pooling` times as large as a rule's own parameter.
    """
    rules = list(sizes)
    learnable = [rule.weight is not None and not rule.fixed and sizes[rule] > 0 for rule in rules]
    units = np.array([1 / sizes[r] if ok else 0.0 for r, ok in zip(rules, learnable, strict=True)])
    numbers = {rule: number for number, rule in enumerate(rules)}
    owners = np.array([HARD, *(numbers[rule] for rule, _ in slots.numbers)])
    is_instance = np.array([False, *(bool(names) for _, names in slots.numbers)])
    scales = np.concatenate([[0], units[owners[1:]]])
    written = np.array(slots.values)
    if not units.any():
        return LearnedWeights(written, {})
    evaluations = itertools.count(1)
    signs = np.sign([rule.weight or 0.0 for rule in rules]) * (units > 0)

    def weights_of(parameters: Values) -> Values:
        (common,), by_rule, deviations = np.split(parameters, [1, 1 + len(rules)])
        shared = by_rule + pooling * common * signs
        return np.where(scales > 0, scales * (shared[owners] + is_instance * deviations), written)

    def objective(parameters: Values) -> tuple[float, Values]:
        total, slopes = loss(weights_of(parameters))
        slopes = slopes * scales
        by_rule = np.bincount(owners, slopes, len(rules))
        gradient = np.concatenate([[pooling * by_rule @ signs], by_rule, is_instance * slopes])
        total += 0.5 * search.l2 * float(parameters @ parameters)
        search.reporter.progress("learning weights", next(evaluations))
        return total / max(1, atoms), (gradient + search.l2 * parameters) / max(1, atoms)

    start = np.concatenate([[0], _START * signs, np.zeros(len(scales))])
    options = {"maxiter": search.iterations, "maxfun": 2 * search.iterations, **_LBFGS}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    shared = best[1 : 1 + len(rules)] + pooling * best[0] * signs
    learnt = {rule: float(shared[n] * units[n]) for n, rule in enumerate(rules) if units[n]}
    return LearnedWeights(weights_of(best), learnt)
