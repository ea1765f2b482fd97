"""Three ways to fit the weights.

Each hands its weights to `TrainingSet.report` after every pass, stops when told to, and returns its
final figures for the summary.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from structkit.core.base.parallel import chunked
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.examples import TrainingGraph
from structkit.core.structures.factor_graph import Floats

Result = TypeVar("Result")
_CHECK_ITERATIONS = 10
"""How many times more AD3 iterations a check of the duality gap takes than a training step."""


@dataclass(frozen=True)
class TrainingSet:
    """What a learner works on: the examples, the number of weights, and the threads to use.

    `report` takes the weights and a pass's figures, and tells whether to go on.
    """

    examples: Sequence[TrainingGraph]
    size: int
    config: CRFConfig
    pool: Executor
    threads: int
    report: Callable[[Floats, dict[str, float]], bool]

    def visit(
        self, work: Callable[[TrainingGraph], Result], order: Iterable[int]
    ) -> Iterator[tuple[int, Result]]:
        """Work on the examples, several at once. No work runs while the caller has a result.

        So the caller may change the weights, and one seed and thread count give one model.
        """

        def work_on(numbers: Sequence[int]) -> list[tuple[int, Result]]:
            return [(i, work(self.examples[i])) for i in numbers]

        batch = 1 if self.threads == 1 else self.threads * min(4, 1 + len(self.examples) // 100)
        for numbers in chunked(order, batch):
            shares = [numbers[t :: self.threads] for t in range(self.threads)]
            others = [self.pool.submit(work_on, share) for share in shares[1:]]
            yield from work_on(shares[0]) + [done for other in others for done in other.result()]

    def orders(self) -> Iterator[list[int]]:
        """Yield a shuffled order of the examples for each pass."""
        random = np.random.default_rng(self.config.seed)
        for _ in range(self.config.passes):
            yield random.permutation(len(self.examples)).tolist()


class _Averaged:
    """Weights and their running average, at a cost that follows the graph and not the model."""

    def __init__(self, size: int) -> None:
        self.now = np.zeros(size)
        self._lag = np.zeros(size)  # the average is `now - lag / total`
        self._total = 0.0

    def move(
        self, example: TrainingGraph, step: float, direction: Floats, importance: float
    ) -> None:
        """Take a step; the weights after it count in the average with this importance."""
        if step:
            example.design.add_to(self.now, step, direction)
            example.design.add_to(self._lag, step * self._total, direction)
        self._total += importance

    def result(self, average: bool) -> Floats:
        return self.now - self._lag / self._total if average else self.now.copy()


def ssvm(task: TrainingSet) -> dict[str, float]:
    """Minimise |w|^2 / 2 + C * (sum of hinge losses) by block-coordinate Frank-Wolfe.

    Algorithm 4 of Lacoste-Julien, Jaggi, Schmidt and Pletscher (ICML 2013), with their weighted
    average. Each pass adds up its blocks' gaps for free; when that estimate is within the
    tolerance, and at the end, a pass without updates measures the true duality gap.
    """
    config, examples = task.config, task.examples
    weights = _Averaged(task.size)
    shares = [np.zeros(example.design.size) for example in examples]
    losses = np.zeros(len(examples))
    steps = 0
    next_check = 0.0

    def corner(example: TrainingGraph) -> tuple[Floats, float]:
        """Return the weights and loss of the labelling that violates the margin most."""
        excess, _ = example.maximise(
            example.scores(weights.now, with_costs=True), config.iterations
        )
        excess *= -config.C
        return example.joint_feature(excess), -example.loss(excess)

    for number, order in enumerate(task.orders(), 1):
        estimate = 0.0
        for i, (direction, loss) in task.visit(corner, order):
            direction -= shares[i]
            gap = loss - losses[i] - direction @ examples[i].design.gather(weights.now)
            step = min(gap / max(direction @ direction, 1e-300), 1) if gap > 0 else 0
            steps += 1
            estimate += max(gap, 0)
            weights.move(examples[i], step, direction, importance=steps)
            shares[i] += step * direction
            losses[i] += step * (loss - losses[i])
        dual = float(losses.sum() - weights.now @ weights.now / 2)
        result = weights.result(config.average)
        going = task.report(
            result, {"dual": dual, "gap": float(estimate / max(dual + estimate, 1e-300))}
        )
        last = not going or number == config.passes
        if last or (estimate <= config.tolerance * (dual + estimate) and number >= next_check):
            primal = _primal(task, result)
            gap = max(primal - dual, 0) / max(primal, 1e-300)
            if last or gap <= config.tolerance:
                break
            next_check = number * 1.2 + 2
    return {"objective": primal, "gap": gap}


def _primal(task: TrainingSet, weights: Floats) -> float:
    def hinge(example: TrainingGraph) -> float:
        iterations = _CHECK_ITERATIONS * task.config.iterations
        return example.maximise(example.scores(weights, with_costs=True), iterations)[1]

    total = math.fsum(loss for _, loss in task.visit(hinge, range(len(task.examples))))
    return float(weights @ weights / 2 + task.config.C * total)


def perceptron(task: TrainingSet) -> dict[str, float]:
    """Collins's averaged perceptron. With class weights, it decodes with the loss added."""
    config, examples = task.config, task.examples
    weights = _Averaged(task.size)
    weighted = config.balanced or bool(config.class_weights)

    def mistake(example: TrainingGraph) -> tuple[Floats, float]:
        excess, _ = example.maximise(example.scores(weights.now, weighted), config.iterations)
        return example.joint_feature(excess), -excess[example.gold[: example.nodes]].sum()

    for order in task.orders():
        errors = 0.0
        for i, (direction, wrong) in task.visit(mistake, order):
            is_mistake = wrong > 1e-3  # a relaxation's labels are fractions, and a little inexact
            weights.move(examples[i], -1.0 if is_mistake else 0.0, direction, importance=1)
            if is_mistake:
                errors += wrong
        figures = {"error": float(errors) / sum(example.nodes for example in examples)}
        going = task.report(weights.result(config.average), figures)
        # The average lags behind weights that have just become perfect, so it needs more passes.
        is_perfect = not errors and not config.average
        if not going or is_perfect:
            break
    return figures


def likelihood(task: TrainingSet) -> dict[str, float]:
    """Minimise |w|^2 / 2 + C * (sum of negative log likelihoods) by L-BFGS.

    On loopy graphs, Bethe's approximation stands in for log Z. Class weights add the loss to the
    scores inside Z (softmax-margin; Gimpel and Smith, NAACL 2010).
    """
    from scipy.optimize import OptimizeResult, minimize

    config = task.config
    weighted = config.balanced or bool(config.class_weights)

    def objective(weights: Floats) -> tuple[float, Floats]:
        def terms(example: TrainingGraph) -> tuple[Floats, float]:
            excess, loss = example.expect(example.scores(weights, weighted))
            return example.joint_feature(excess), loss

        value, gradient = float(weights @ weights / 2), weights.copy()
        for i, (direction, loss) in task.visit(terms, range(len(task.examples))):
            value += config.C * loss
            task.examples[i].design.add_to(gradient, config.C, direction)
        # The objective is 1-strongly convex, so this bounds its distance from the minimum.
        figures.update(
            objective=float(value), gap=min(float(gradient @ gradient) / 2 / max(value, 1e-300), 1)
        )
        return value, gradient

    def after_step(intermediate_result: OptimizeResult) -> None:
        kept.update(figures)
        going = task.report(intermediate_result.x.copy(), figures)
        if not going or figures["gap"] <= config.tolerance**2:
            raise StopIteration

    figures: dict[str, float] = {}
    kept: dict[str, float] = {}
    options = {"maxiter": config.passes, "gtol": 0}
    minimize(
        objective,
        np.zeros(task.size),
        jac=True,
        method="L-BFGS-B",
        callback=after_step,
        options=options,
    )
    return kept or figures


LEARNERS = {"ssvm": ssvm, "perceptron": perceptron, "likelihood": likelihood}
