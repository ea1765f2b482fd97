"""How far each rule moves an atom: its log-odds with the rule, less its log-odds without."""

from dataclasses import replace

import numpy as np

from structkit.core.base.reporting import Reporter
from structkit.core.inference.elimination import JunctionTree
from structkit.core.inference.solution import Deadline
from structkit.core.logic.rules import Rule
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import Slots
from structkit.core.mln.features import ground_features
from structkit.core.mln.graph_marginals import InferenceOptions, chances_and_odds, graph_marginals
from structkit.core.mln.network import relevant_rules
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.soft_evidence import held_log_marginals
from structkit.core.structures.factor_graph import FactorGraph

_NOISE = 3  # a sampled move counts only beyond this many standard errors
_SHORTEST_RUN = 0.1  # seconds


def leave_rules_out(
    problem: InferenceProblem, name: str, atom: int, options: InferenceOptions, reporter: Reporter
) -> dict[Rule, float]:
    """Return each rule's move of an unknown atom. It is infinite for a rule that entails it."""
    slots, rules = Slots(hard_weight=0), relevant_rules(problem)
    features = ground_features(problem, rules, slots)
    network, weights = features.network, np.array(slots.values)
    graph = replace(network.graph, scores=features.scores(weights))
    cells = network.cells(name, np.array([atom]))
    tree = JunctionTree(graph)
    exact = options.method != "sample" and not np.isnan(tree.partial_log_marginals()[0][cells[0]])

    reduced = tree.reduced
    owner = np.searchsorted(graph.starts, cells[0], side="right") - 1
    nearby = np.zeros(len(graph.sizes), bool)
    atoms_part = reduced.components[reduced.variables == owner]
    nearby[reduced.variables] = np.isin(reduced.components, atoms_part)
    acting = set(features.counts[np.flatnonzero(np.repeat(nearby, graph.sizes))].indices.tolist())
    candidates = [rule for made, rule in network.constraints if made]
    candidates += dict.fromkeys(r for (r, _), slot in slots.numbers.items() if slot in acting)

    deadline = Deadline.after(options.seconds)
    each_run = replace(options, method="sample" if options.method == "sample" else "auto")
    if options.seconds is not None:
        share = 0.7 * options.seconds / (len(candidates) + 1)
        each_run = replace(each_run, seconds=max(_SHORTEST_RUN, share))

    def measure(variant: FactorGraph) -> tuple[float, float, float]:
        """Return the atom's probability, its log-odds, and the probability's standard error."""
        error = 0.0
        if exact and variant.constraints is graph.constraints:
            log_marginals, _ = held_log_marginals(tree, variant.scores, network.stated)
        else:
            found = graph_marginals(variant, network.stated, cells, each_run)
            log_marginals = found.log_marginals
            error = float(found.estimate.errors.max()) if found.estimate else 0.0
        (probability,), (odds,) = chances_and_odds(variant, log_marginals, cells)
        return float(probability), float(odds), error

    def without(rule: Rule) -> FactorGraph:
        if rule.weight is None:
            made = next(made for made, owner in network.constraints if owner is rule)
            kept = np.delete(np.arange(len(graph.constraints)), slice(made.start, made.stop))
            return replace(graph, constraints=graph.constraints.select(kept))
        others: Values = weights.copy()
        others[slots.of(rule, problem.domains)] = 0
        return replace(graph, scores=features.scores(others))

    probability, odds, error = measure(graph)
    moves = {}
    for done, rule in enumerate(candidates):
        if deadline.left <= 0:
            left = len(candidates) - done
            reporter.warn(
                f"`explain=` ran out of time with {left:,} rules left; raise `time_limit=`."
            )
            break
        other_probability, other_odds, other_error = measure(without(rule))
        noise = _NOISE * np.hypot(error, other_error)
        if odds != other_odds and abs(probability - other_probability) >= noise:
            moves[rule] = odds - other_odds
        reporter.progress("explaining", done, len(candidates))
    return moves
