"""From labelled sentences to a chain CRF."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.crf.chains.config import ChainConfig
from structkit.core.crf.chains.lbfgs import minimise
from structkit.core.crf.chains.likelihood import Likelihood
from structkit.core.crf.chains.model import ChainModel, Floats, TrainingColumns
from structkit.core.crf.chains.rule_scores import RuleScores
from structkit.core.crf.chains.templates import Words, expand_templates, parse_template
from structkit.core.metrics.labels import label_scores
from structkit.core.structures.sentence import LabelledSentence

_WINDOW = 5
"""The steps over which the objective's rate of fall is measured."""


class DevSentences(NamedTuple):
    """Their `gold` labels, and a function that returns the labels that a model gives them."""

    gold: list[list[str]]
    label: Callable[[ChainModel], list[list[str]]]


def describe_columns(sentences: Sequence[LabelledSentence], config: ChainConfig) -> TrainingColumns:
    labels = {label for sentence in sentences for label in sentence.labels}
    count = len(sentences[0].features)
    overlaps = count > 0 and any(not labels.isdisjoint(each.features[-1]) for each in sentences)
    return TrainingColumns(
        count, overlaps, sorted(labels), expand_templates(config.templates, count)
    )


def train_chain(
    sentences: Sequence[LabelledSentence],
    columns: TrainingColumns,
    config: ChainConfig,
    *,
    rules: KeptRules,
    rule_scores: RuleScores | None,
    dev: DevSentences | None,
    threads: int = 1,
    reporter: Reporter = SILENT,
    checkpoint: Callable[[Callable[[], ChainModel]], None] = lambda _: None,
) -> ChainModel:
    """Minimise `|w|^2 / 2 + l1 * sum(|w|) + C * (sum of negative log likelihoods)`.

    The likelihood is that under `rule_scores`, and `rules` are the ones that the model stores.
    With `dev` sentences, keep the weights that label them best. After each step, `checkpoint` gets
    a function that builds the model so far.
    """
    if rule_scores:
        sentences = [sentences[number] for number in rule_scores.order]
    numbers = {label: number for number, label in enumerate(columns.labels)}
    gold = np.array([numbers[label] for each in sentences for label in each.labels], np.uint16)
    templates = [parse_template(text, columns.features) for text in columns.templates]
    likelihood = Likelihood(
        Words(sentences), gold, len(numbers), templates, config.min_count, rule_scores
    )
    reporter.note(f"{len(sentences):,} sentences, {len(likelihood.counts):,} weights")
    vector = np.zeros_like(likelihood.counts)
    history: list[dict[str, Any]] = []
    selection, start = _Selection(), time.monotonic()

    def current() -> ChainModel:
        return ChainModel(columns, likelihood.weights(vector), config, rules)

    def objective(weights: Floats) -> tuple[float, Floats]:
        loss, gradient = likelihood.loss(weights, pool, threads)
        gradient *= config.C
        gradient += weights
        return config.C * loss + float(weights @ weights) / 2, gradient

    # A weight's curvature grows with its count. Without this, the steps are over twice as many.
    scales = (likelihood.counts + 1) ** -0.5
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for point, value in islice(minimise(objective, scales, config.l1), config.passes):
            vector, number = point, len(history) + 1
            history.append({"pass": number, "objective": value})
            if dev:
                due = number % config.dev_every == 0
                history[-1]["dev"] = selection.offer(current(), dev, number) if due else None
            seconds = time.monotonic() - start
            shown = {**history[-1], "seconds": seconds}
            if shown.get("dev") is not None:
                shown["dev"] = selection.latest_percentage
            reporter.row(shown)
            checkpoint(lambda: selection.best or current())
            late = config.max_minutes is not None and seconds >= 60 * config.max_minutes
            if late or _has_settled(history, config.tolerance):
                break
    if dev:
        selection.offer(current(), dev, len(history))
    model = selection.best or current()
    summary = {
        "learner": config.learner,
        "sentences": len(sentences),
        "labels": len(numbers),
        "weights": len(model.weights.values) + model.weights.transitions.size,
        "passes": len(history),
        **({"objective": history[-1]["objective"]} if history else {}),
        **model.summary,
    }
    return replace(model, summary=summary, history=history)


def _has_settled(history: Sequence[dict[str, Any]], tolerance: float) -> bool:
    """Tell whether each recent step has lowered the objective by less than this share."""
    if len(history) <= _WINDOW:
        return False
    before, now = history[-1 - _WINDOW]["objective"], history[-1]["objective"]
    return bool(before - now <= _WINDOW * tolerance * now)


class _Selection:
    """Keeps the model with the best span F1 on the dev sentences, or else the best accuracy."""

    def __init__(self) -> None:
        self._best_score = -1.0
        self.latest_percentage = 0.0
        self.best: ChainModel | None = None

    def offer(self, model: ChainModel, dev: DevSentences, number: int) -> float:
        scores = label_scores(dev.gold, dev.label(model))
        if "f1" in scores:
            name, score = "f1", scores["f1"]
        else:
            name, score = "accuracy", scores["accuracy"] / 100
        self.latest_percentage = scores[name]
        if score >= self._best_score:
            self._best_score = score
            self.best = replace(model, summary={"kept_pass": number, f"dev_{name}": score})
        return float(score)
