"""The order in which one step computes and frees its tensors, and the memory that this takes."""

from collections.abc import Mapping, Sequence
from math import prod

from structkit.core.base import limits
from structkit.core.inference.mean_field.contractions import TensorProgram, TooLarge
from structkit.core.inference.mean_field.counts import CountingClause
from structkit.core.inference.mean_field.messages import (
    Message,
    PlanContext,
    plan_messages,
    too_large,
)
from structkit.core.logic.hard_counts import has_count, with_hard_counts
from structkit.core.logic.rules import Rule
from structkit.core.logic.vocabulary import Predicate
from structkit.core.logic.weights import Weighted

_STATE_COPIES = 6  # the input, two steps' logits and marginals, and the sum being made
_COUNT_COPIES = 32  # numbers held at once for each grounding of a clause that counts
_COUNT_SWEEPS = 8  # in each step, where hard counts share atoms


class StepPlan:
    """The work of one step for given sizes, checked against the memory before any is allocated.

    `element_bytes` is the size of one number times the batch size.
    """

    def __init__(
        self,
        clauses: Sequence[Weighted],
        predicates: Mapping[str, Predicate],
        context: PlanContext,
        element_bytes: int = 8,
        max_bytes: int = limits.RULE_BYTES,
    ) -> None:
        self.predicates, self.targets = predicates, list(context.targets)
        self._budget = max_bytes // element_bytes
        program = TensorProgram(largest=self._budget // (_STATE_COPIES + 2))
        self.nodes = program.nodes
        self.messages: list[Message] = []
        makers: list[Rule] = []
        self.soft_counts: list[CountingClause] = []
        self.hard_counts: list[CountingClause] = []
        for weighted in self._set_counts_aside(clauses, context, element_bytes):
            rule = weighted.clause.rule
            try:
                for message in plan_messages(program, weighted, context):
                    shape = predicates[message.predicate].shape(context.sizes)
                    program.source(("atoms", message.predicate), prod(shape), varying=True)
                    self.messages.append(message)
            except TooLarge as error:
                needed = error.elements * (_STATE_COPIES + 2) * element_bytes
                raise too_large(rule, needed, max_bytes) from None
            makers += [rule] * (len(self.nodes) - len(makers))
        self.fixed, self.varying = self._schedule(False), self._schedule(True)
        state = sum(prod(predicates[name].shape(context.sizes)) for name in self.targets)
        peak = self._peak() + _STATE_COPIES * state
        if peak > self._budget and self.messages:
            largest = max(self._needed(), key=lambda node: self.nodes[node].elements)
            raise too_large(makers[largest], peak * element_bytes, max_bytes)
        self._tape = 2 * state + sum(self.nodes[node].elements for node, _, _ in self.varying)
        counts = self.soft_counts + self.hard_counts * self.count_sweeps
        self._tape += sum(_COUNT_COPIES * counting.elements * counting.depth for counting in counts)

    @property
    def count_sweeps(self) -> int:
        """The passes over the hard counts in each step. One is exact if they share no atoms."""
        names = [atom.predicate for counting in self.hard_counts for atom in counting.targets]
        interact = len(set(names)) < len(names) or any(each.interacts for each in self.hard_counts)
        return _COUNT_SWEEPS if interact else 1

    def _set_counts_aside(
        self, clauses: Sequence[Weighted], context: PlanContext, element_bytes: int
    ) -> list[Weighted]:
        """Add the clauses that count to `soft_counts` or `hard_counts`, and return the others."""
        others = []
        rewritten = with_hard_counts([weighted.clause for weighted in clauses])
        for written, clause in zip(clauses, rewritten, strict=True):
            if not has_count(clause):
                others.append(written)
                continue
            counting = CountingClause(Weighted(clause, written.slots), context)
            needed = _COUNT_COPIES * counting.elements
            if not counting.targets or any(clause is each.clause for each in self.hard_counts):
                continue
            if needed <= self._budget:
                is_hard = clause.rule.weight is None
                (self.hard_counts if is_hard else self.soft_counts).append(counting)
            elif has_count(written.clause):
                raise too_large(clause.rule, needed * element_bytes, self._budget * element_bytes)
            else:  # as it was written, it may be affordable as a join over the facts
                others.append(written)
        return others

    def fits_tape(self, steps: int) -> bool:
        """Tell whether all steps' tensors can be kept for a backward pass."""
        return steps * self._tape <= self._budget

    def _needed(self) -> list[int]:
        """Return the nodes that some message depends on."""
        needed = {message.node for message in self.messages}
        for node in reversed(range(len(self.nodes))):
            if node in needed:
                needed.update(self.nodes[node].inputs)
        return sorted(needed)

    def _schedule(self, varying: bool) -> list[tuple[int, list[int], list[int]]]:
        """Return the nodes to compute, each with the messages that it is and the nodes it frees."""
        needed = self._needed()
        order = [node for node in needed if self.nodes[node].varying == varying]
        sent: dict[int, list[int]] = {node: [] for node in needed}
        for number, message in enumerate(self.messages):
            sent[message.node].append(number)
        last_use = {node: node for node in order}
        last_use |= {used: node for node in order for used in self.nodes[node].inputs}
        kept = set() if varying else {node for node in order if sent[node]}
        for node in needed:
            if self.nodes[node].varying:
                kept.update(
                    used for used in self.nodes[node].inputs if not self.nodes[used].varying
                )
        freed: dict[int, list[int]] = {node: [] for node in order}
        for node in order:
            if node not in kept:
                freed[last_use[node]].append(node)
        return [(node, sent[node], freed[node]) for node in order]

    def _peak(self) -> int:
        """Return the most elements that are held at once."""
        live = peak = 0
        for node, _, freed in self.fixed + self.varying:
            live += self.nodes[node].elements
            peak = max(peak, live)
            live -= sum(self.nodes[each].elements for each in freed)
        return peak
