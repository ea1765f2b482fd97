"""Running inference for `logic-infer`, writing its table, and saying how it went."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.base.files import (
    PathArg,
    open_output,
)
from structkit.core.base.reporting import Reporter, as_summary
from structkit.core.formats.facts import Fact
from structkit.core.logic.rules import Rule
from structkit.core.logic.settings import (
    Settings,
)
from structkit.core.logic.tables import Values
from structkit.core.metrics.atoms import atom_precision, world_scores
from structkit.core.mln import marginals
from structkit.core.mln.graph_marginals import InferenceOptions
from structkit.core.mln.problem import InferenceProblem

_EXPLAINING_RULES = 10
_NEGLIGIBLE = 1e-6  # log-odds
_DECISIVE = 1000.0  # stands for an infinite move, which JSON cannot hold


@dataclass(frozen=True, slots=True)
class _Methods:
    """The method that was chosen, and how many atoms each method answered."""

    method: str
    answered_by: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class _Sampling:
    """`standard_error` is the largest among the sampled atoms."""

    standard_error: float
    chains_agree: bool
    sweeps: int
    seed: int


@dataclass(frozen=True, slots=True)
class _RuleEffect:
    """How far a rule moved the atom that is explained, or that it `entails` the atom's value."""

    log_odds: float
    entails: bool
    file: str
    line: int
    rule: str


@dataclass(slots=True)
class _Extras:
    """What needs gold labels, and what needs an atom to explain."""

    average_precision: float | None = None
    explanation: list[_RuleEffect] | None = None


@dataclass(frozen=True, slots=True)
class _BestWorld:
    groundings: int
    status: str
    score: float | None


def write_marginals(
    problem: InferenceProblem,
    settings: Settings,
    options: InferenceOptions,
    atom: Fact | None,
    output: PathArg | None,
    reporter: Reporter,
) -> dict[str, Any]:
    """Write each queried atom's probability, and return that part of the summary."""
    explain = None if atom is None else _place_to_explain(problem, atom, reporter)
    answers = marginals.infer(problem, settings, options, explain, reporter)
    _warn_of_status(answers.status, answers.conflict, reporter)
    columns = {"probability": _digits(answers.probabilities), "log_odds": _digits(answers.log_odds)}
    _write_rows(output, problem, columns)
    if answers.status != "feasible":
        return {"status": answers.status}

    sampling = None
    if estimate := answers.estimate:
        error, agree = float(estimate.errors.max()), not estimate.disagreeing.any()
        sampling = _Sampling(error, agree, estimate.sweeps, options.seed)
    summary = as_summary(_Methods(answers.method, answers.methods), sampling)
    if answers.settled is not None:
        summary |= {**settings.recorded(), "settled": answers.settled}
        if all(rule.weight is not None for rule in problem.rules.rules):
            del summary["hard_weight"]

    extras = _Extras()
    if not np.isnan(problem.gold).all():
        # Rank what was written, so that rounding noise breaks no ties and anyone can check it.
        written = np.array(list(_digits(answers.log_odds)), float)
        extras.average_precision = atom_precision(problem.gold, written)
    if explain:
        extras.explanation = _largest_effects(answers.moves)
    return summary | as_summary(extras)


def _largest_effects(moves: Mapping[Rule, float]) -> list[_RuleEffect]:
    """Return the rules that moved an atom's log-odds most."""
    effects = []
    for rule, move in sorted(moves.items(), key=lambda item: -abs(item[1]))[:_EXPLAINING_RULES]:
        if abs(move) > _NEGLIGIBLE:
            entails = math.isinf(move)
            shown = math.copysign(_DECISIVE, move) if entails else move
            source = rule.source
            effects.append(_RuleEffect(shown, entails, source.path, source.line, str(rule)))
    return effects


def write_best_world(
    problem: InferenceProblem,
    time_limit: float | None,
    solver: str,
    output: PathArg | None,
    reporter: Reporter,
) -> dict[str, Any]:
    """Write each queried atom's value in the best world, and return that part of the summary."""
    from structkit.core.mln.best_world import best_world  # the solvers take a while to load

    best = best_world(problem, time_limit, solver)
    _warn_of_status(best.status, best.conflict, reporter)
    if best.status == "feasible":
        reporter.warn("this world is not proved to be the best; try a larger `time_limit=`.")
    _write_rows(output, problem, {"value": _digits(best.values)})
    scores = None if best.score is None else world_scores(problem.gold, best.values)
    return as_summary(_BestWorld(best.groundings, best.status, best.score), scores)


def _write_rows(
    output: PathArg | None, problem: InferenceProblem, columns: Mapping[str, Iterable[str]]
) -> None:
    with open_output(output) as stream:
        stream.write("\t".join(["atom", *columns]) + "\n")
        rows = zip(problem.atoms(), *columns.values(), strict=True)
        stream.writelines("\t".join(row) + "\n" for row in rows)


def _digits(values: Values) -> Iterator[str]:
    return ("?" if math.isnan(value) else f"{value + 0.0:.10g}" for value in values.tolist())


def _warn_of_status(status: str, conflict: Sequence[Rule], reporter: Reporter) -> None:
    if status == "infeasible":
        reporter.warn("no world obeys both the facts and the hard rules.")
    for rule in conflict:
        reporter.warn(f"{rule.source.place}: this hard rule is part of a conflict.")
    if status == "unknown":
        reporter.warn("no valid world was found in time; try a larger `time_limit=`.")


def _place_to_explain(
    problem: InferenceProblem, atom: Fact, reporter: Reporter
) -> marginals.IndexedAtom | None:
    name, index = atom.predicate.name, problem.index(atom)
    value = float(problem.facts[name].lookup(index))
    if not np.isnan(value):
        reporter.note(f"{atom.source.text}: the facts fix it at {value:g}; no rule moves it.")
        return None
    if all(queried.predicate != name for queried in problem.queries):
        raise UsageError(f"`explain=`: '{name}' is not queried.", "Add it to the queries.")
    return name, index
