"""The probabilities of a problem's queries, by mean-field inference."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.inference.mean_field.convergence import Unsettled
from structkit.core.inference.mean_field.messages import Message, PlanContext
from structkit.core.inference.mean_field.plan import StepPlan
from structkit.core.inference.mean_field.tensors import Backend, Tensor
from structkit.core.inference.mean_field.updates import Evidence, MeanField, Tensors
from structkit.core.logic.rules import Rule
from structkit.core.logic.settings import Settings
from structkit.core.logic.tables import Values
from structkit.core.logic.weighing import weighted_clauses
from structkit.core.logic.weights import Slots, default_hard_weight
from structkit.core.mln.problem import InferenceProblem, check_atoms

_TINY = 1e-300


class TensorNetwork:
    """A problem's tensors on a backend, ready to run under any weights."""

    def __init__(
        self, problem: InferenceProblem, settings: Settings, slots: Slots, backend: Backend
    ) -> None:
        self.problem, self.settings, self.backend = problem, settings, backend
        rules, sizes = problem.rules, problem.sizes
        clauses = [
            clause for rule in rules.rules for clause in weighted_clauses(rule, problem.domains)
        ]
        linked = problem.linked_to_queries(n for n, t in problem.facts.items() if not t.complete)
        targets = [name for name in problem.facts if name in linked]
        others = [name for name in rules.predicates if name not in targets]
        labelled = [name for name in others if rules.predicates[name].exclusive]
        context = PlanContext(
            problem.domains,
            sizes,
            targets,
            facts={name: problem.facts[name] for name in others if name not in labelled},
            mean=settings.aggregate == "mean",
            self_groundings=settings.self_groundings,
        )
        weighted = [slots.assign(clause, problem.domains) for clause in clauses]
        plan = StepPlan(weighted, rules.predicates, context)
        self.inputs, evidence = {}, {}
        for name in targets:
            check_atoms(rules, name, sizes)
            table = problem.facts[name]
            self.inputs[name] = backend.floats(np.zeros((1, *table.shape)))
            if table.closed or len(table.keys):
                values = table.dense()[None]
                known = backend.indices(~np.isnan(values))
                evidence[name] = Evidence(known, backend.floats(np.nan_to_num(values)))
        given = {name: backend.floats(problem.facts[name].dense()[None]) for name in labelled}
        self.field = MeanField(plan, backend, evidence, given)
        self._order = np.argsort(np.concatenate([queried.rows for queried in problem.queries]))

    def pick(self, tensors: Tensors) -> Tensor:
        """Return the queried atoms' entries, in the order of the queries."""
        index = self.backend.indices
        parts = [tensors[q.predicate].reshape(-1)[index(q.atoms)] for q in self.problem.queries]
        return self.backend.xp.concatenate(parts)[index(self._order)]

    def log_odds(self, logits: Tensors) -> Tensor:
        """Return the queries' log-odds, facts aside. They keep ranking where probabilities tie."""
        xp, odds = self.backend.xp, dict(logits)
        for name in {queried.predicate for queried in self.problem.queries}:
            predicate = self.problem.rules.predicates[name]
            if axes := tuple(axis + 1 for axis in predicate.exclusive):
                q = self.field.marginals({name: logits[name]})[name]
                rest = xp.where(q > 0.5, 0, q).sum(axes, keepdims=True)
                rest = 1 - q if predicate.optional else xp.where(q > 0.5, rest, 1 - q)
                odds[name] = xp.log(q.clip(min=_TINY)) - xp.log(rest.clip(min=_TINY))
        return self.pick(odds)


@dataclass(frozen=True)
class Updates:
    """`moves` gives how far each rule moved the log-odds of the atom to explain."""

    probabilities: Values
    log_odds: Values
    unsettled: Unsettled
    moves: Mapping[Rule, float]


def run_updates(
    problem: InferenceProblem,
    settings: Settings,
    explain: tuple[str, tuple[int, ...]] | None = None,
    reporter: Reporter = SILENT,
) -> Updates:
    """Return the queries' probabilities after mean field's steps."""
    slots = Slots(settings.hard_weight or default_hard_weight(problem.rules.rules))
    network = TensorNetwork(problem, settings, slots, Backend())
    field, weights, logits = network.field, np.array(slots.values), network.inputs
    history: deque[Values] = deque(maxlen=2)
    moves = dict.fromkeys(problem.rules.rules, 0.0)
    steps = field.run(network.inputs, weights, settings.steps, settings.damping)
    for step, (marginals, latest) in enumerate(steps, 1):
        history.append(network.pick(marginals))
        logits = dict(latest)
        if explain and (settings.damping or step == settings.steps):
            share_left = (1 - settings.damping) * settings.damping ** (settings.steps - step)
            messages = field.messages(marginals, weights)
            for rule, move in _moves(network, messages, weights, *explain).items():
                moves[rule] += move * share_left
        reporter.progress("steps", step, settings.steps)
    if explain:
        moves |= _moves(network, field.count_messages(), weights, *explain)
    probabilities, known = network.pick(field.marginals(logits)), problem.observed()
    with np.errstate(divide="ignore"):
        stated = np.log(known) - np.log1p(-known)
    log_odds = np.where(np.isnan(known), network.log_odds(logits), stated)
    unsettled = Unsettled(0, 0)
    if len(history) == 2:
        unsettled = Unsettled.of(history[0], history[1], probabilities)
    return Updates(probabilities, log_odds, unsettled, moves)


def _moves(
    network: TensorNetwork,
    messages: Iterable[tuple[Message, Tensor]],
    weights: Values,
    name: str,
    index: tuple[int, ...],
) -> dict[Rule, float]:
    """Return each rule's message to an atom; to a label, less the mean of those to its rivals."""
    predicate = network.problem.rules.predicates[name]
    moves: dict[Rule, float] = {}
    group = tuple(slice(None) if n in predicate.exclusive else k for n, k in enumerate(index))
    for message, tensor in messages:
        if message.predicate == name:
            (sent,) = network.field.send(network.inputs, [(message, tensor)], weights)[name]
            rivals = max(1, np.size(sent[group]) - 1 + predicate.optional)
            move = sent[index] - (sent[group].sum() - sent[index]) / rivals
            moves[message.rule] = moves.get(message.rule, 0.0) + float(move)
    return moves
