"""Mean-field inference: all atoms take their messages at once, for a fixed number of steps.

    q = marginals(z)
    z = (1 - damping) * (input + messages(q)) + damping * z

A Boolean atom has one logit, its log-odds. Exclusive atoms share a softmax. Hard rules that count
are applied to z after each step, and before the first: see `counts.py`.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from structkit.core.inference.mean_field.counts import CountingPass
from structkit.core.inference.mean_field.log_marginals import LogMarginals
from structkit.core.inference.mean_field.messages import (
    Message,
)
from structkit.core.inference.mean_field.plan import StepPlan
from structkit.core.inference.mean_field.tensors import Backend, Tensor, align, softmax

Tensors: TypeAlias = Mapping[str, Tensor]
_Sent: TypeAlias = Sequence[Sequence[Tensor]]
"""What each hard count has added to the logits; see `CountingPass.sent`."""


class Evidence(NamedTuple):
    """Where a predicate's atoms are `known`, and their probabilities there; 0 elsewhere."""

    known: Tensor
    values: Tensor


class MeanField:
    """A plan bound to its evidence. What depends on evidence alone is computed here, once.

    `given` has the probabilities of predicates that are neither targets nor tables of facts.
    """

    def __init__(
        self,
        plan: StepPlan,
        backend: Backend,
        evidence: Mapping[str, Evidence],
        given: Tensors | None = None,
        masks: Tensors | None = None,
    ) -> None:
        self.plan, self.backend, self.evidence = plan, backend, evidence
        inputs: dict[Hashable, Tensor] = {("atoms", k): v for k, v in (given or {}).items()}
        inputs |= {("mask", type_name): mask for type_name, mask in (masks or {}).items()}
        self._given, self._masks = given or {}, masks or {}
        self._sent: _Sent = [()] * len(plan.hard_counts)
        self._fixed: dict[int, Tensor] = {}
        self._fixed_messages = list(self._compute(plan.fixed, self._fixed, inputs))

    def _compute(
        self,
        schedule: Sequence[tuple[int, list[int], list[int]]],
        values: dict[int, Tensor],
        inputs: Mapping[Hashable, Tensor],
    ) -> Iterator[tuple[Message, Tensor]]:
        for number, sent, freed in schedule:
            node = self.plan.nodes[number]
            if node.operation is None:
                values[number] = inputs[node.settings[0]]
            else:
                operands = (values[used] for used in node.inputs)
                values[number] = node.operation(self.backend, *operands, *node.settings)
            yield from ((self.plan.messages[each], values[number]) for each in sent)
            for each in freed:
                del values[each]

    def marginals(self, logits: Tensors) -> dict[str, Tensor]:
        """Return each atom's probability: by the evidence, or else by its logit."""
        return {name: self._marginal(name, tensor) for name, tensor in logits.items()}

    def _marginal(self, name: str, logits: Tensor) -> Tensor:
        backend, predicate = self.backend, self.plan.predicates[name]
        evidence, axes = self.evidence.get(name), tuple(a + 1 for a in predicate.exclusive)
        if not axes:
            marginals = backend.sigmoid(logits)
        elif evidence is None:
            marginals = softmax(backend, logits, axes, predicate.optional)
        else:  # the unknown labels share what the known ones leave
            open_logits = backend.xp.where(evidence.known, backend.lowest, logits)
            left = (1 - evidence.values.sum(axes, keepdims=True)).clip(min=0)
            marginals = left * softmax(backend, open_logits, axes, predicate.optional)
        return marginals if evidence is None else backend.xp.where(*evidence, marginals)

    def varying_messages(
        self, marginals: Tensors, weights: Tensor
    ) -> Iterator[tuple[Message, Tensor]]:
        """Yield the messages that depend on the marginals, each with its tensor."""
        inputs: dict[Hashable, Tensor] = {("atoms", k): v for k, v in marginals.items()}
        yield from self._compute(
            self.plan.varying, dict(self._fixed), {**inputs, "weights": weights}
        )
        for counting in self.plan.soft_counts:
            logs = self._log_marginals(counting.predicates, marginals)
            yield from CountingPass(counting, self.backend, logs, self._masks).weighted(weights)

    def _log_marginals(self, names: Iterable[str], marginals: Tensors) -> dict[str, LogMarginals]:
        tensors, predicates = {**self._given, **marginals}, self.plan.predicates
        return {
            name: LogMarginals.of_probabilities(self.backend, predicates[name], tensors[name])
            for name in names
        }

    def _under_hard_counts(
        self, free: Tensors, earlier: _Sent, weights: Tensor
    ) -> tuple[Tensors, _Sent]:
        """Return the logits with the hard counts' messages, and those messages."""
        if not self.plan.hard_counts:
            return free, earlier
        backend, sent = self.backend, list(earlier)
        logits = {name: backend.widen(tensor) for name, tensor in free.items()}
        for counting, tensors in zip(self.plan.hard_counts, sent, strict=True):
            logits = self.send(logits, counting.messages(backend, tensors), weights)
        for _ in range(self.plan.count_sweeps):
            for number, counting in enumerate(self.plan.hard_counts):
                logs = self._log_marginals(counting.predicates - logits.keys(), {})
                for name in counting.predicates & logits.keys():
                    predicate, evidence = self.plan.predicates[name], self.evidence.get(name)
                    logs[name] = LogMarginals.of_logits(backend, predicate, logits[name], evidence)
                fresh = CountingPass(counting, backend, logs, self._masks, sent[number]).sent
                changes = [new - old for new, old in zip_longest(fresh, sent[number], fillvalue=0)]
                logits = self.send(logits, counting.messages(backend, changes), weights)
                sent[number] = fresh
        return {name: backend.narrow(tensor) for name, tensor in logits.items()}, sent

    def count_messages(self) -> Iterator[tuple[Message, Tensor]]:
        """Yield the hard counts' messages in the latest step of `run`."""
        for counting, tensors in zip(self.plan.hard_counts, self._sent, strict=True):
            yield from counting.messages(self.backend, tensors)

    def messages(self, marginals: Tensors, weights: Tensor) -> Iterator[tuple[Message, Tensor]]:
        yield from self._fixed_messages
        yield from self.varying_messages(marginals, weights)

    def send(
        self, logits: Tensors, messages: Iterable[tuple[Message, Tensor]], weights: Tensor
    ) -> dict[str, Tensor]:
        """Return the logits with the messages added."""
        backend, totals = self.backend, dict(logits)
        for message, tensor in messages:
            tensor = align(backend, tensor, message.axes, message.index_axes)
            name, scale = message.predicate, message.scale
            weight = None if message.slot is None else weights[message.slot]
            if message.index.plain:
                totals[name] = backend.add_scaled(totals[name], tensor, weight, scale)
            else:
                scaled = tensor * (scale if weight is None else weight * scale)
                totals[name] = backend.add_at(totals[name], message.index.arrays(), scaled)
        return totals

    def run(
        self, inputs: Tensors, weights: Tensor, steps: int, damping: float = 0.0
    ) -> Iterator[tuple[Tensors, Tensors]]:
        """Yield for each step the marginals that it read and the logits that it made."""
        base = self.send(inputs, self._fixed_messages, weights)

        def step(
            logits: Tensors, free: Tensors, sent: _Sent
        ) -> tuple[Tensors, Tensors, Tensors, _Sent]:
            """`free` are the logits without what the hard counts have `sent`."""
            marginals = self.marginals(logits)
            new = self.send(base, self.varying_messages(marginals, weights), weights)
            if damping:
                new = {name: (1 - damping) * new[name] + damping * free[name] for name in new}
            logits, sent = self._under_hard_counts(new, sent, weights)
            return marginals, logits, new, sent

        keeps_tensors = self.plan.fits_tape(steps)
        free = inputs
        logits, sent = self._under_hard_counts(free, [()] * len(self.plan.hard_counts), weights)
        for _ in range(steps):
            if keeps_tensors:
                marginals, logits, free, sent = step(logits, free, sent)
            else:
                marginals, logits, free, sent = self.backend.recompute(step, logits, free, sent)
            self._sent = sent
            yield marginals, logits
