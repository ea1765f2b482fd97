"""Fitting linear SVMs or a ridge regression, with settings chosen by cross-validation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from structkit.core.base.parallel import parallel_map
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.srk.calibration import calibrate
from structkit.core.srk.classifier import Classifier
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.design import Design
from structkit.core.srk.evaluation import pearson
from structkit.core.srk.labels import as_number
from structkit.core.srk.linear_scorer import LinearScorer
from structkit.core.srk.scores import class_scores
from structkit.core.srk.solver import SVMProblem, SVMSolution, solve
from structkit.core.srk.targets import Targets, find_targets
from structkit.core.srk.workers import check_threads, map_with
from structkit.core.structures.pair import Pair

Indices: TypeAlias = NDArray[np.int64]

_FEWEST_DECISIONS = 4_000
"""A small set is cross-validated again, on new folds, until about this many decisions are made."""

_ENOUGH_DECISIONS = 10_000
"""A large set is cross-validated on its first folds only, until this many decisions are made."""

_MOST_REPEATS = 5


@dataclass(frozen=True, slots=True)
class _Trial:
    """One setting's scores for the held-out pairs of all folds, and their mean loss."""

    k: int
    C: float
    held_out: Indices
    scores: NDArray[np.float64]  # (held-out pairs, machines)
    loss: float


@dataclass(frozen=True, slots=True)
class _Task:
    design: Design
    targets: Targets

    def fit(
        self, rows: Indices, usable: NDArray[np.float32], penalties: Sequence[float], machine: int
    ) -> Iterator[SVMSolution]:
        """Yield one machine's solution on the given rows, for each penalty."""
        values, costs = self.targets.values[machine, rows], self.targets.costs[rows]
        is_svm = bool(self.targets.classes)
        problem = SVMProblem(self.design.matrix, rows, usable, values, costs, one_sided=is_svm)
        return solve(problem, penalties, self.design.config.seed)

    def score_fold(self, held_out: Indices, k: int, penalties: list[float]) -> NDArray[np.float64]:
        """Train on the other rows; return scores with shape (penalties, held out, machines)."""
        rows = np.setdiff1d(np.arange(len(self.targets.pairs)), held_out)
        testing = self.design.matrix[held_out]
        usable = self.design.usable_columns(k, testing)
        scores = np.empty((len(penalties), len(held_out), len(self.targets.values)))
        for machine in range(scores.shape[2]):
            for n, solution in enumerate(self.fit(rows, usable, penalties, machine)):
                scores[n, :, machine] = testing @ solution.weights.astype(np.float32)
        return scores


def train(
    pairs: Sequence[Pair],
    config: ClassifierConfig,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
) -> Classifier:
    """Return a classifier fitted to the pairs' rules, word edits and overlap."""
    check_threads(threads)
    targets = find_targets(pairs, config, reporter)
    folds = _held_out_folds(targets, config, reporter)
    task = _Task(Design(targets.pairs, config, threads, reporter), targets)
    trials = _cross_validate(task, folds, threads, scheduler, reporter) if folds else ()
    best = min(trials, key=lambda trial: trial.loss, default=None)
    k, penalty = (best.k, best.C) if best else (task.design.lengths[-1], config.C[0])

    rows = np.arange(len(targets.pairs))
    usable = task.design.usable_columns(k, None)
    solutions = list(
        parallel_map(
            lambda machine: next(task.fit(rows, usable, [penalty], machine)),
            range(len(targets.values)),
            threads=threads,
        )
    )
    if not all(solution.converged for solution in solutions):
        reporter.warn(
            f"the solver stopped short of the optimum at C = {penalty:g}; try a smaller C."
        )
    scorer = task.design.scorer(np.column_stack([s.weights for s in solutions]), k)

    summary: dict[str, object] = {"pairs": len(targets.pairs)}
    if targets.classes:
        sizes = np.bincount(targets.gold).tolist()
        summary["classes"] = dict(zip(targets.classes, sizes, strict=True))
    summary |= {
        "k": [length for length in task.design.lengths if length <= k],
        "C": penalty,
        f"cross_validated_{_metric_name(targets)}": _metric(best, targets) if best else None,
        "support_pairs": int(np.any([solution.duals for solution in solutions], axis=0).sum()),
        "features": sum(len(known.features) for known in scorer.families),
    }
    if not targets.classes:
        score_range = float(targets.scores.min()), float(targets.scores.max())
        return Classifier(_in_units_of(targets.scores, scorer), [], summary, None, score_range)
    calibration = None
    if best is not None:
        gold = targets.gold[best.held_out]
        calibration = calibrate(class_scores(best.scores), gold, config.balanced)
    return Classifier(scorer, targets.classes, summary, calibration)


def _in_units_of(scores: NDArray[np.float64], scorer: LinearScorer) -> LinearScorer:
    """Return a scorer of the labels' own scale, given one of standardised scores."""
    spread = float(scores.std())
    families = [
        replace(known, weights=(known.weights * spread).astype(np.float32).astype(np.float64))
        for known in scorer.families
    ]
    bias = scorer.bias * spread + scores.mean()
    return replace(scorer, families=families, overlap=scorer.overlap * spread, bias=bias)


def _held_out_folds(
    targets: Targets, config: ClassifierConfig, reporter: Reporter
) -> list[Indices]:
    """Return the pairs to hold out in each fold; no folds if a class is too small for any."""
    n_pairs = len(targets.pairs)
    fewest, splitter = n_pairs, RepeatedKFold
    if targets.classes:
        sizes = np.bincount(targets.gold)[targets.gold]
        fewest, splitter = int(sizes.min()), RepeatedStratifiedKFold
        rarest = targets.pairs[int(sizes.argmin())]
        if fewest < 2:
            if len(set(config.C)) == 1 and (len(config.lengths) == 1 or not config.choose_k):
                return []
            remedy = "Correct the label or add pairs; or fix the settings, as in `C=1`."
            if all(as_number(name) is not None for name in targets.classes):
                remedy = (
                    "If the labels are scores, use `regress=True`. Else add pairs of this class."
                )
            cause = (
                f"the class '{rarest.label}' has only this pair, and cross-validation needs two."
            )
            raise rarest.error(cause, remedy)
        if fewest < config.folds:
            reporter.warn(
                f"the class '{rarest.label}' has {fewest} pairs, so there are only {fewest} folds."
            )
    repeats = config.repeats or min(_MOST_REPEATS, math.ceil(_FEWEST_DECISIONS / n_pairs))
    n_folds = min(config.folds, fewest)
    splits = splitter(n_splits=n_folds, n_repeats=repeats, random_state=config.seed).split(
        targets.costs, targets.gold if targets.classes else None
    )
    folds = [held_out for _, held_out in splits]
    return folds if config.repeats else folds[: math.ceil(_ENOUGH_DECISIONS / len(folds[0]))]


def _cross_validate(
    task: _Task,
    folds: list[Indices],
    threads: int | None,
    scheduler: str | None,
    reporter: Reporter,
) -> Iterator[_Trial]:
    """Yield a trial for each setting, the simplest first."""
    config, targets = task.design.config, task.targets
    penalties = sorted(set(config.C))
    held_out = np.concatenate(folds)
    for k in task.design.lengths if config.choose_k else task.design.lengths[-1:]:
        work = partial(_Task.score_fold, k=k, penalties=penalties)
        by_fold = []
        for scores in map_with(task, work, folds, threads, scheduler):
            by_fold.append(scores)
            reporter.progress(f"cross-validation at k = {k}", len(by_fold), len(folds))
        for penalty, scores in zip(penalties, np.concatenate(by_fold, axis=1), strict=True):
            trial = _Trial(k, penalty, held_out, scores, _loss(scores, held_out, targets))
            metric = {_metric_name(targets): _metric(trial, targets)}
            reporter.row({"largest k": k, "C": f"{penalty:g}", "loss": trial.loss, **metric})
            yield trial


def _loss(scores: NDArray[np.float64], held_out: Indices, targets: Targets) -> float:
    """Return the mean of the loss that training minimises. It is far less noisy than accuracy."""
    values = targets.values[:, held_out].T
    errors = values - scores
    if targets.classes:
        errors = np.maximum(errors * values, 0)
    return float(np.average(np.square(errors).mean(axis=1), weights=targets.costs[held_out]))


def _metric_name(targets: Targets) -> str:
    return "accuracy" if targets.classes else "pearson"


def _metric(trial: _Trial, targets: Targets) -> float | None:
    if not targets.classes:
        return pearson(targets.scores[trial.held_out], trial.scores[:, 0])
    is_right = class_scores(trial.scores).argmax(axis=1) == targets.gold[trial.held_out]
    return 100 * float(np.average(is_right, weights=targets.costs[trial.held_out]))
