"""Marginals by Markov chain Monte Carlo, for graphs that elimination cannot afford.

A chain only ever visits valid labellings. A variable that a constraint defines, such as the output
of OROUT, is not sampled: it follows its inputs. Each sweep makes four kinds of move.

- A Gibbs step on every other variable. Its conditional probabilities are what is averaged. A hub,
  which is in many factors, sums over its neighbours that are in few, as they would pin it down.
- Gibbs steps on small random blocks of neighbours.
- Swaps of two labels within each long constraint.
- Cluster moves, which cross the gaps that constraints and strong scores leave. Under `a <-> b` and
  `b <-> c`, flipping a breaks the first rule, mending that flips b, and mending the second flips
  c. As in MC-SAT (Poon and Domingos 2006), a strong soft factor joins in by getting a random floor
  below its present score. MC-SAT then needs a uniform solution, which it can only approximate.
  Here the way back is traced, and a Metropolis-Hastings test makes the move exact. Any valid
  labelling can be reached from any other.

Several chains start far apart. The spread of their batches' means gives the standard error.

Exactly one of three boxes has the label 1, and the first scores 1 for it. No single label can
change, so a plain Gibbs sampler would never move. The first box's probability is e / (e + 2):

>>> from structkit.core.structures.factor_graph import FactorGraphBuilder
>>> builder = FactorGraphBuilder()
>>> boxes = builder.add_variables([[0, 1], [0, 0], [0, 0]])
>>> builder.add_constraints("XOR", [boxes], labels=1)
>>> label_1_of_each = np.array([1, 3, 5])
>>> sampler = Sampler(Reduced(builder.build()), label_1_of_each, np.random.default_rng(0))
>>> sampler.start(Deadline())
'feasible'
>>> sampler.marginals(Deadline()).values.round(1).tolist()
[0.6, 0.2, 0.2]
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.inference._sampling import Chain, FactorIndex
from structkit.core.inference.propagation import Reduced
from structkit.core.inference.solution import Deadline
from structkit.core.structures.factor_graph import Flags, Floats, Indices

CHAINS = 4
TOLERANCE = 0.004
"""Sampling ends once no standard error is larger."""

_FEWEST_WORK = 2 * 10**6  # before sampling may end; that is 12 to 250 sweeps
_BATCHES = 16  # at this many, neighbours merge and new batches are twice as long
_WORK_BETWEEN_CLOCKS = 10**7
_WALK_WORK = 10**6  # for mending a start, and 200 more for each term or score
_APART = 0.05  # chains disagree on a probability if their means are this far apart ...
_VARIANCE_RATIO = 8.0  # ... and vary this many times more than their batches explain


@dataclass(frozen=True, slots=True)
class Estimate:
    """`values` and `errors` are for the wanted scores; each chain made `sweeps` that count.

    `disagreeing` flags the values on which the chains are further apart than chance allows. Their
    errors are then only a lower bound.
    """

    values: Floats
    errors: Floats
    disagreeing: Flags
    sweeps: int


def defining_sums(reduced: Reduced) -> Indices:
    """Return for each open variable the sum that computes it from lower ones, or -1."""
    sums, sizes = reduced.sums, reduced.graph.sizes
    candidates = np.flatnonzero(sums.defines & (np.diff(sums.starts) > 1))
    outputs = sums.variables[sums.starts[candidates + 1] - 1]
    highest_inputs = sums.variables[sums.starts[candidates + 1] - 2]
    usable = (sizes[outputs] == 2) & (highest_inputs < outputs)
    defined_by = np.full(len(sizes), -1)
    defined_by[outputs[usable]] = candidates[usable]
    return defined_by


class Changes(NamedTuple):
    """Places among a reduced graph's unary scores.

    `allowed` are the labels that one variable can take without breaking a constraint. Taking
    `changes[i]` picks the label `cells[i]` if `signs[i]` is 1, and gives it up if that is -1.
    """

    allowed: Indices
    changes: Indices
    cells: Indices
    signs: Indices


def single_changes(reduced: Reduced, labels: Indices) -> Changes:
    """Return what each change of one variable does to a valid labelling of the reduced graph."""
    graph, defined_by = reduced.graph, defining_sums(reduced)
    network = FactorIndex(graph, reduced.sums, defined_by, np.ones(len(graph.sizes), np.uint8))
    chain = Chain(network, np.flatnonzero(defined_by < 0), np.full(len(graph.unary), np.nan), 0)
    chain.start(labels, 0)
    return Changes(*chain.differences())


class Sampler:
    """Chains on the parts of a reduced graph that `active` flags; by default, on all of it.

    `wanted` are places among the reduced graph's unary scores. Where `targets`, laid out like those
    scores, is not NaN, the label is held at that probability.
    """

    def __init__(
        self,
        reduced: Reduced,
        wanted: Indices,
        random: np.random.Generator,
        active: Flags | None = None,
        targets: Floats | None = None,
    ) -> None:
        graph = reduced.graph
        active = np.ones(len(graph.sizes), bool) if active is None else active
        targets = np.full(len(graph.unary), np.nan) if targets is None else targets
        self._reduced, self._wanted, self._random = reduced, wanted, random
        defined_by = defining_sums(reduced)
        variables = np.unique(np.searchsorted(graph.starts, wanted, side="right") - 1)
        self._defined = variables[defined_by[variables] >= 0]
        matters = np.isin(reduced.components, reduced.components[variables])
        moving = np.flatnonzero(matters & (defined_by < 0))
        network = FactorIndex(graph, reduced.sums, defined_by, active.view(np.uint8))
        seeds = random.integers(2**63, size=CHAINS).tolist()
        self._chains = [Chain(network, moving, targets, seed) for seed in seeds]
        self._sweep_work = 1.0 + len(graph.scores) + len(reduced.sums.variables)

    def start(self, deadline: Deadline) -> Literal["feasible", "infeasible", "unknown"]:
        """Start each chain on a valid labelling, from local search or else from the solver.

        Return `feasible` if there is one; only then can `marginals` be called.
        """
        sizes = self._reduced.graph.sizes
        starts = [np.zeros_like(sizes), sizes - 1]
        starts += [self._random.integers(sizes) for _ in self._chains[len(starts) :]]
        most_work = _WALK_WORK + int(200 * self._sweep_work)
        stuck, valid = [], None
        for chain, labels in zip(self._chains, starts, strict=True):
            has_time = valid is None or deadline.left > 0
            allowed = min(most_work, max(_WALK_WORK, deadline.left * _WORK_BETWEEN_CLOCKS))
            if has_time and chain.start(labels, int(allowed)):
                valid = chain.state()
            else:
                stuck.append(chain)
        if valid is None:
            from structkit.core.inference.solve import solve  # the solvers take a while to load

            graph = self._reduced.original
            hard = replace(graph, scores=np.where(graph.scores > -np.inf, 0.0, -np.inf))
            seconds = None if deadline.left == np.inf else max(deadline.left, 0.1)
            solution = solve(hard, time_limit=seconds, explain=False)
            if solution.labels is None:
                return "infeasible" if solution.status == "infeasible" else "unknown"
            valid = self._reduced.reduced_labels(solution.labels)
        for chain in stuck:
            chain.start(valid, 0)
        return "feasible"

    def states(self) -> Indices:
        """Return the chains' present `labels[chain, variable of the reduced graph]`."""
        return np.stack([chain.state() for chain in self._chains])

    def marginals(
        self, deadline: Deadline, tolerance: float = TOLERANCE, reporter: Reporter = SILENT
    ) -> Estimate:
        """Sample until the errors are within `tolerance` and the chains agree, or time is up.

        The moves are tuned first. Those sweeps, and a quarter of the rest, are left out.
        Call `start` before this.
        """
        warming = deadline.share(0.25)
        fewest_sweeps = int(np.clip(_FEWEST_WORK / self._sweep_work, 12, 250))
        means = [self._batch(1, Deadline(), tuning=True)]
        for _ in range(fewest_sweeps // 2):
            if warming.left > 0:
                means = [self._batch(1, Deadline(), tuning=True)]
        length = 1
        while True:
            batch = self._batch(length, deadline, tuning=False)
            if not len(batch):
                return _estimate(means, length)
            means.append(batch)
            if len(means) == _BATCHES:
                means = [(a + b) / 2 for a, b in zip(means[::2], means[1::2], strict=True)]
                length *= 2
            reporter.progress("sampling", len(means) * length)
            if len(means) * length >= fewest_sweeps:
                estimate = _estimate(means, length)
                if estimate.errors.max(initial=0) <= tolerance and not estimate.disagreeing.any():
                    return estimate

    def _batch(self, sweeps: int, deadline: Deadline, tuning: bool) -> Floats:
        """Return `means[chain, wanted]` over some more sweeps, or no rows if time ran out."""
        means = np.empty((CHAINS, len(self._wanted)))
        at_once = max(1, int(_WORK_BETWEEN_CLOCKS / self._sweep_work))
        for row, chain in enumerate(self._chains):
            chances = np.zeros(len(self._reduced.graph.unary))
            for done in range(0, sweeps, at_once):
                if deadline.left <= 0:
                    return means[:0]
                chain.run(min(at_once, sweeps - done), chances, self._defined, tuning)
            means[row] = chances[self._wanted] / sweeps
        return means


def _estimate(means: list[Floats], length: int) -> Estimate:
    """Return the estimate from `means[batch][chain, wanted]`, over batches of `length` sweeps."""
    kept = np.stack(means[len(means) // 4 :])  # [batch, chain, wanted]
    batches = len(kept)
    by_chain = kept.mean(axis=0)
    between = by_chain.var(axis=0, ddof=1)
    within = kept.var(axis=0).mean(axis=0) / max(1, batches - 1)
    disagreeing = (np.ptp(by_chain, axis=0) > _APART) & (between > _VARIANCE_RATIO * within)
    pooled = kept.var(axis=(0, 1), ddof=1) / (batches * CHAINS)
    variances = np.where(disagreeing, np.maximum(pooled, between / CHAINS), pooled)
    return Estimate(by_chain.mean(axis=0), np.sqrt(variances), disagreeing, batches * length)
