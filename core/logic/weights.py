"""All of a rule set's weights as one vector."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from structkit.core.base import limits
from structkit.core.logic.rules import Clause, Rule
from structkit.core.logic.tables import Values
from structkit.core.logic.vocabulary import Domains
from structkit.core.structures.factor_graph import Indices

HARD = 0
"""The slot of the weight that stands for every hard rule."""


class Weighted(NamedTuple):
    """A clause and the position of its weight; an array of them over its `+` variables."""

    clause: Clause
    slots: Indices


def default_hard_weight(rules: Iterable[Rule]) -> float:
    """Return 20, or twice the largest soft weight if that is more."""
    soft = [abs(w) for rule in rules for w in (rule.weight or 0.0, *rule.instances.values())]
    return max(20.0, 2 * max(soft, default=0.0))


class Slots:
    """Numbers the weights: one for a rule, or one for each choice of its `+` constants."""

    def __init__(self, hard_weight: float) -> None:
        self.values = [hard_weight]
        self.numbers: dict[tuple[Rule, tuple[str, ...]], int] = {}
        self._last: tuple[Rule, Domains, Indices] | None = None

    def assign(self, clause: Clause, domains: Domains) -> Weighted:
        return Weighted(clause, self.of(clause.rule, domains))

    def of(self, rule: Rule, domains: Domains) -> Indices:
        """Return a rule's slots, with an axis for each `+` variable."""
        if rule.weight is None:
            shape = [len(domains[variable.type]) for variable in rule.plus]
            return np.broadcast_to(HARD, shape)
        if self._last is None or self._last[0] is not rule or self._last[1] is not domains:
            self._last = rule, domains, self._number(rule, domains)
        return self._last[2]

    def _number(self, rule: Rule, domains: Domains) -> Indices:
        fields = [domains[variable.type] for variable in rule.plus]
        table, slots = weight_table(rule, domains, len(self.numbers)), []
        for names, weight in zip(product(*fields), table.ravel().tolist(), strict=True):
            slots.append(self.numbers.setdefault((rule, names), len(self.values)))
            if slots[-1] == len(self.values):
                self.values.append(weight)
        return np.array(slots, np.int64).reshape(table.shape)

    def reweighted(self, rules: Iterable[Rule], values: Sequence[float]) -> list[Rule]:
        """Return copies of the rules with the weights in `values`."""
        copies = {rule: replace(rule, instances=dict(rule.instances)) for rule in rules}
        for (rule, names), slot in self.numbers.items():
            if names:
                copies[rule].instances[names] = values[slot]
            else:
                copies[rule] = replace(rule, weight=values[slot])
        return list(copies.values())


def check_weight_count(rule: Rule, domains: Domains, others: int = 0) -> None:
    """Refuse a soft rule with too many weights. `others` counts those that share the limit."""
    count = prod(len(domains[variable.type]) for variable in rule.plus)
    if rule.plus and others + count > limits.RULE_WEIGHTS:
        cause = f"the '+' marks make more than {limits.RULE_WEIGHTS:,} weights."
        raise rule.source.error(cause, "Mark fewer variables.", rule.plus[-1].at)


def weight_table(rule: Rule, domains: Domains, others: int = 0) -> Values:
    """Return a soft rule's weights, with an axis for each `+` variable.

    `others` counts the weights of other rules, which share the limit.
    """
    check_weight_count(rule, domains, others)
    fields = [domains[variable.type] for variable in rule.plus]
    table = np.full([len(field) for field in fields], rule.weight, float)
    for names, weight in rule.instances.items():
        if all(name in field for name, field in zip(names, fields, strict=True)):
            table[tuple(field[name] for name, field in zip(names, fields, strict=True))] = weight
    return table
