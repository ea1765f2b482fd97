"""Learning rule weights, by the loss that suits the inference that will use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from msgspec.structs import replace as with_settings

from structkit.core.base.errors import UsageError
from structkit.core.inference.elimination import BUDGET
from structkit.core.logic.bindings import TooLargeToGround
from structkit.core.logic.formulas import Atom, Connective, Term
from structkit.core.logic.rules import WEIGHING, Rule
from structkit.core.logic.settings import Settings
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import Slots, default_hard_weight
from structkit.core.metrics.atoms import FitScores, fit_scores
from structkit.core.mln.entailment import Contradiction, with_entailed_facts
from structkit.core.mln.likelihood import ExactExample, GroundExample, PseudoExample
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.weight_search import LearnedWeights, SearchOptions, find_weights

METHODS = ("auto", "exact", "pseudo-likelihood", "mean-field")
_FOLDS = 3
_STEP_BUDGET = replace(BUDGET, operations=BUDGET.operations / 16)  # there are about 100 steps
# Pseudo-likelihood counts a grounding once for each of its atoms, and so overfits sooner. These
# scale the sizes of its rules, whose penalty grows with the square.
_PSEUDO_TIGHTNESS = 5**0.5
_BASE_RATE_TIGHTNESS = 0.1


class TrainingLoss(Protocol):
    """Labelled atoms, and a loss on them. `weights` has a value for each slot."""

    gold: Values

    def sizes(self) -> Mapping[Rule, float]:
        """Return how far each rule that acts here moves an atom at weight 1."""

    def loss(self, weights: Values) -> tuple[float, Values]:
        """Return the loss and its gradient."""

    def log_odds(self, weights: Values) -> Values:
        """Return the labelled atoms' log-odds, given the facts alone."""


@dataclass(frozen=True)
class Learned:
    """`settings` is None unless the weights are for mean field.

    `held_out` has the cross-validated scores of the alternatives, if there was a choice.
    """

    rules: Sequence[Rule]
    method: str
    settings: Settings | None
    weights: int
    training: FitScores
    held_out: Mapping[str, FitScores] = field(default_factory=dict)


@dataclass(frozen=True)
class _Learner:
    method: str
    examples: Sequence[TrainingLoss]
    rules: Sequence[Rule]
    slots: Slots
    settings: Settings | None = None

    @property
    def name(self) -> str:
        return self.settings.aggregate if self.settings else self.method

    def fit(self, examples: Sequence[TrainingLoss], search: SearchOptions) -> LearnedWeights:
        each = [example.sizes() for example in examples]
        sizes = {
            rule: float(np.mean([found.get(rule, 0) for found in each])) for rule in self.rules
        }
        pooling = 0.0
        if self.method == "exact":
            sizes = {rule: float(size > 0) for rule, size in sizes.items()}
        elif self.method == "pseudo-likelihood":
            pooling = _PSEUDO_TIGHTNESS
            for rule in sizes:
                sizes[rule] *= _BASE_RATE_TIGHTNESS if _is_literal(rule) else _PSEUDO_TIGHTNESS

        def loss(weights: Values) -> tuple[float, Values]:
            totals, slopes = zip(*(example.loss(weights) for example in examples), strict=True)
            return sum(totals), np.sum(slopes, axis=0)

        atoms = sum(len(example.gold) for example in examples)
        return find_weights(loss, atoms, sizes, self.slots, search, pooling)

    def cross_validate(self, search: SearchOptions) -> FitScores:
        results = []
        for fold in range(min(_FOLDS, len(self.examples))):
            rest = [example for n, example in enumerate(self.examples) if n % _FOLDS != fold]
            weights = self.fit(rest, search).values
            results += [(each.gold, each.log_odds(weights)) for each in self.examples[fold::_FOLDS]]
        return fit_scores(results)

    def learn(self, search: SearchOptions) -> Learned:
        weights = self.fit(self.examples, search)
        rules = weights.rules(self.rules, self.slots)
        count = len(weights.by_rule) + sum(len(rule.instances) for rule in rules)
        training = fit_scores([(e.gold, e.log_odds(weights.values)) for e in self.examples])
        return Learned(rules, self.method, self.settings, count, training)


def learn(
    problems: Sequence[InferenceProblem],
    method: str,
    settings: Settings,
    aggregates: Sequence[str],
    search: SearchOptions,
) -> Learned:
    """Learn on examples that share their rules, by one of `METHODS`.

    Mean field takes the best of `aggregates`: by cross-validation, or on the only example.
    """
    if method != "mean-field" and (learner := _by_grounding(problems, method, search)):
        return learner.learn(search)
    learners = [_by_mean_field(problems, with_settings(settings, aggregate=a)) for a in aggregates]
    if len(problems) == 1 or len(learners) == 1:
        results = [learner.learn(search) for learner in learners]
        return max(results, key=lambda result: _merit(result.training))
    held_out = {learner.name: learner.cross_validate(search) for learner in learners}
    best = max(learners, key=lambda learner: _merit(held_out[learner.name]))
    return replace(best.learn(search), held_out=held_out)


def _is_literal(rule: Rule) -> bool:
    body = rule.body
    if isinstance(body, Connective) and body.operator == "not":
        body = body.parts[0]
    return isinstance(body, Atom) and not rule.plus


def _merit(scores: FitScores) -> tuple[float, float]:
    return round(scores.average_precision or 0.0, 3), -round(scores.log_loss, 4)


def _by_grounding(
    problems: Sequence[InferenceProblem], method: str, search: SearchOptions
) -> _Learner | None:
    """Return a learner by likelihood or pseudo-likelihood; None if `auto` needs mean field."""
    rules, slots = problems[0].rules.rules, Slots(hard_weight=0)
    try:
        grounded = [GroundExample(problem, slots) for problem in problems]
    except TooLargeToGround as error:
        cause = f"{error.path}:{error.line}: {error.cause}"
        if method != "auto":
            raise UsageError(cause, "Use `method='mean-field'`, which does not ground.") from None
        search.reporter.note(f"{cause} The weights are learnt through mean field.")
        return None
    if method != "pseudo-likelihood":
        budget = BUDGET if method == "exact" else _STEP_BUDGET
        exact = []
        for example in grounded:
            exact.append(ExactExample(example, budget))
            if not exact[-1].affordable:
                break
        else:
            return _Learner("exact", exact, rules, slots)
    if method == "exact":
        cause = (
            "`method='exact'` cannot afford an example: its atoms are tied together too closely."
        )
        remedy = (
            "Use `method='pseudo-likelihood'` or `method='mean-field'`, or leave `method=` out."
        )
        raise UsageError(cause, remedy)
    if not any(len(example.given_labels.variables) for example in grounded):
        return _Learner("pseudo-likelihood", list(map(PseudoExample, grounded)), rules, slots)
    cause = "pseudo-likelihood needs every atom to be true or false, and some are unknown."
    if method != "auto":
        raise UsageError(cause, "Label them, or use `world='closed'` or `method='mean-field'`.")
    search.reporter.note(f"{cause} The weights are learnt through mean field.")
    return None


def _by_mean_field(problems: Sequence[InferenceProblem], settings: Settings) -> _Learner:
    from structkit.core.mln.mean_field_learning import MeanFieldExample  # imports torch

    rules = problems[0].rules.rules
    hard_weight = settings.hard_weight or default_hard_weight(rules)
    settings, slots = with_settings(settings, hard_weight=hard_weight), Slots(hard_weight)
    examples = []
    for problem in problems:
        entailed = with_entailed_facts(problem) if settings.propagate else problem
        if isinstance(entailed, Contradiction):
            at_fault = [*entailed.rules, *(rule for rule in rules if rule.weight is None)][0]
            remedy = "Correct the example, or give the rule a weight in place of its full stop."
            raise at_fault.source.error("an example's facts break the hard rules.", remedy)
        examples.append(MeanFieldExample(entailed, settings, slots))
    return _Learner("mean-field", examples, rules, slots, settings)


def priors(problem: InferenceProblem, queried: Sequence[str]) -> list[Rule]:
    """Return a rule `p(x1, ...)` as the base rate of each queried Boolean predicate with none."""
    rules, covered, added = problem.rules, set(), []
    for rule in rules.rules:
        clauses = rule.clauses(problem.domains) if rule.weight is not None else []
        for clause in clauses if len(clauses) == 1 or rule.weighing == "each" else ():
            match clause.members:
                case [Atom(predicate=name, terms=terms)] if len(terms) == len(clause.variables):
                    covered.add(name)
    for name in queried:
        predicate = rules.predicates[name]
        if name not in covered and not predicate.exclusive:
            axes = enumerate(predicate.axes, 1)
            terms = tuple(Term(f"x{number}", True, axis.name) for number, axis in axes)
            prior = Rule(
                terms,
                Atom(name, terms),
                0.0,
                rules.dialect,
                WEIGHING[rules.dialect],
                rules.declarations[name],
                rules.predicates,
            )
            added.append(prior)
    return added
