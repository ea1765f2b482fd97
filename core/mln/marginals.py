"""The probabilities of a problem's queries, by the most exact method that is affordable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.inference.sampling import TOLERANCE, Estimate
from structkit.core.logic.bindings import TooLargeToGround
from structkit.core.logic.rules import Rule
from structkit.core.logic.settings import Settings
from structkit.core.logic.tables import Values, flat_index
from structkit.core.mln.entailment import Contradiction, with_entailed_facts
from structkit.core.mln.graph_marginals import InferenceOptions, chances_and_odds, graph_marginals
from structkit.core.mln.network import GroundNetwork, ground, relevant_rules
from structkit.core.mln.probing import ground_for_exact
from structkit.core.mln.problem import InferenceProblem

METHODS = ("auto", "exact", "sample", "mean-field")
_HELD = 0.02  # soft evidence is met if its probability is this near

IndexedAtom = tuple[str, tuple[int, ...]]
"""An atom: its predicate, and its entities' numbers."""


@dataclass(frozen=True)
class Answers:
    """The queries' probabilities and log-odds: NaN unless `status` is `feasible`.

    `methods` counts the queries that the facts and each method answered. `conflict` names hard
    rules that cannot all hold. `moves` says how far each rule moved the atom to explain. `estimate`
    is there after sampling, and `settled` after mean field.
    """

    status: str
    probabilities: Values
    log_odds: Values
    methods: Mapping[str, int] = field(default_factory=dict)
    conflict: Sequence[Rule] = ()
    moves: Mapping[Rule, float] = field(default_factory=dict)
    estimate: Estimate | None = None
    settled: bool | None = None

    @property
    def method(self) -> str:
        """The least exact method that took part."""
        if self.settled is not None:
            return "mean-field"
        return "sample" if self.estimate else "exact"


def infer(
    problem: InferenceProblem,
    settings: Settings,
    options: InferenceOptions,
    explain: IndexedAtom | None = None,
    reporter: Reporter = SILENT,
) -> Answers:
    """Answer the queries by `options.method`, one of `METHODS`. `settings` are for mean field."""
    if options.method != "mean-field":
        make_network = ground_for_exact if options.method == "exact" else ground
        try:
            network = make_network(problem, relevant_rules(problem))
        except TooLargeToGround as error:
            cause = f"{error.path}:{error.line}: {error.cause}"
            if options.method != "auto":
                remedy = (
                    "Use `method='mean-field'`, which does not ground; exact and sample both do."
                )
                raise UsageError(cause, remedy) from None
            reporter.warn(f"{cause} Mean field takes over, and its probabilities are approximate.")
        else:
            return _by_grounding(network, options, explain, reporter)
    return _by_mean_field(problem, settings, explain, reporter)


def _no_world(problem: InferenceProblem, status: str, conflict: Sequence[Rule]) -> Answers:
    unknown = np.full(len(problem.gold), np.nan)
    return Answers(status, unknown, unknown, conflict=conflict)


def _logit(probabilities: Values) -> Values:
    with np.errstate(divide="ignore"):
        odds: Values = np.log(probabilities) - np.log1p(-probabilities)
    return odds


def _counts(facts: int, exact: int, sample: int = 0, mean_field: int = 0) -> dict[str, int]:
    return {"facts": facts, "exact": exact, "sample": sample, "mean-field": mean_field}


def _by_grounding(
    network: GroundNetwork,
    options: InferenceOptions,
    explain: IndexedAtom | None,
    reporter: Reporter,
) -> Answers:
    problem, graph, cells = network.problem, network.graph, network.query_cells()
    rows = np.flatnonzero(cells >= 0)
    soft = np.flatnonzero(~np.isnan(network.stated))
    asked = np.append(cells[rows], soft)
    found = graph_marginals(graph, network.stated, asked, options, reporter)
    if found.status != "feasible":
        conflict = network.conflict() if found.status == "infeasible" else []
        return _no_world(problem, found.status, conflict)
    if (np.abs(np.exp(found.log_marginals[soft]) - network.stated[soft]) > _HELD).any():
        reporter.warn("the rules leave no way to keep all the probabilities that the facts state.")
    if found.estimate:
        _warn_of_sampling(found.estimate, reporter)

    probabilities = problem.observed()
    log_odds = _logit(probabilities)
    chances, odds = chances_and_odds(graph, found.log_marginals, cells[rows])
    inferred = ~(np.abs(chances - probabilities[rows]) <= _HELD) | np.isinf(odds)
    rows = rows[inferred]
    probabilities[rows], log_odds[rows] = chances[inferred], odds[inferred]
    sampled = int(found.sampled[cells[rows]].sum())
    methods = _counts(len(cells) - len(rows), len(rows) - sampled, sampled)
    answers = Answers("feasible", probabilities, log_odds, methods, estimate=found.estimate)
    if explain is None:
        return answers

    from structkit.core.mln.explanation import leave_rules_out  # scipy takes a while to load

    name, index = explain
    atom = int(flat_index(index, problem.facts[name].shape))
    return replace(answers, moves=leave_rules_out(problem, name, atom, options, reporter))


def _warn_of_sampling(estimate: Estimate, reporter: Reporter) -> None:
    if estimate.disagreeing.any():
        reporter.warn(
            "the sampler's chains disagree, so some probabilities cannot be trusted. Raise "
            "`time_limit=`, or weaken the rules that tie many atoms together."
        )
    elif estimate.errors.max() > 2.5 * TOLERANCE:
        reporter.warn(
            f"time ran out with a standard error of up to {estimate.errors.max():.2g}. "
            "Four times the `time_limit=` halves it."
        )


def _by_mean_field(
    problem: InferenceProblem, settings: Settings, explain: IndexedAtom | None, reporter: Reporter
) -> Answers:
    from structkit.core.mln.mean_field import run_updates  # only this method needs opt_einsum

    entailed = with_entailed_facts(problem)
    if isinstance(entailed, Contradiction):
        return _no_world(problem, "infeasible", entailed.rules)
    if explain and not np.isnan(entailed.facts[explain[0]].lookup(explain[1])):
        reporter.note("`explain=`: the hard rules entail this atom's value, so no update moves it.")
        explain = None
    updates = run_updates(entailed if settings.propagate else problem, settings, explain, reporter)
    if updates.unsettled.moving:
        advice = updates.unsettled.advice(settings.aggregate == "mean", settings.damping, "--{} {}")
        reporter.warn(advice)
    known = entailed.observed()
    is_open = np.isnan(known)
    facts, approximate = int((known == problem.observed()).sum()), int(is_open.sum())
    return Answers(
        "feasible",
        np.where(is_open, updates.probabilities, known),
        np.where(is_open, updates.log_odds, _logit(known)),
        _counts(facts, len(known) - facts - approximate, mean_field=approximate),
        moves=updates.moves,
        settled=not updates.unsettled.moving,
    )
