"""What a run of `crf-fit` or `crf-predict` was asked for, and what both kinds of input share."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from structkit.core.base.files import PathArg, check_outputs, open_output
from structkit.core.base.parallel import Shard
from structkit.core.base.reporting import Reporter, as_summary
from structkit.core.base.staging import partial_path
from structkit.core.crf import evaluation
from structkit.core.crf.request import SolveRequest

if TYPE_CHECKING:
    from structkit.core.base.config import Settings

_SECONDS_BETWEEN_CHECKPOINTS = 30
_MOST_WARNINGS = 20
_STATUSES = ("optimal", "feasible", "infeasible", "unknown")


class Saveable(Protocol):
    def save(self, path: PathArg) -> None: ...


@dataclass(frozen=True)
class Fitting:
    """The arguments of `fit_crf`."""

    source: PathArg
    output: PathArg
    config: PathArg | None
    settings: "Settings"
    dev: PathArg | None
    constraints: Sequence[PathArg]
    confusion: bool
    threads: int | None
    reporter: Reporter


@dataclass(frozen=True)
class Predicting:
    """The arguments of `predict_crf`."""

    source: PathArg
    output: PathArg | None
    model: PathArg | None
    constraints: Sequence[PathArg]
    model_constraints: bool
    request: SolveRequest
    confusion: bool
    line_by_line: bool
    shard: Shard | None
    threads: int | None
    scheduler: str | None
    reporter: Reporter


class ModelOutput:
    """Where a model goes. Until it is finished, a usable one lies beside it, as `.partial`."""

    def __init__(self, job: Fitting, rule_files: Sequence[PathArg]) -> None:
        self._path = job.output
        self._partial = partial_path(job.output)
        check_outputs([self._path, self._partial], [job.source, job.dev, job.config, *rule_files])
        self._saved = time.monotonic()

    def checkpoint(self, build: Callable[[], Saveable]) -> None:
        """Save the model that `build` returns, if the last checkpoint is old enough."""
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            build().save(self._partial)
            self._saved = time.monotonic()

    def finish(self, model: Saveable) -> None:
        """Save the model, and remove its checkpoint."""
        model.save(self._path)
        self._partial.unlink(missing_ok=True)


@dataclass
class Labelled:
    """The output for some graphs or sentences, and their share of the summary.

    `named` holds their ids that constraints name, and `spans` the sums of `label_counts`.
    """

    lines: list[str] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pairs: evaluation.Pairs = field(default_factory=Counter)
    spans: Counter[str] = field(default_factory=Counter)
    named: set[str] = field(default_factory=set)


def write_labelled(
    job: Predicting, batches: Iterable[Labelled], unit: str, check_ids: Callable[[set[str]], None]
) -> dict[str, Any]:
    """Write the batches, and return their summary, which counts them as `unit`.

    Before the output appears, `check_ids` gets the ids that were met.
    """
    statuses = Counter(dict.fromkeys(_STATUSES, 0))
    total = Labelled()
    with open_output(job.output) as stream:
        for batch in batches:
            stream.write("".join(batch.lines))
            if job.line_by_line:
                stream.flush()
            statuses.update(batch.statuses)
            total.pairs.update(batch.pairs)
            total.spans.update(batch.spans)
            total.named |= batch.named
            for warning in batch.warnings:
                if warning not in total.warnings and len(total.warnings) < _MOST_WARNINGS:
                    total.warnings.append(warning)
                    job.reporter.warn(warning)
            job.reporter.progress(unit, statuses.total())
        check_ids(total.named)
    if job.confusion and not total.pairs:
        job.reporter.warn("there are no gold labels, and so no confusion matrix.")
    scores = evaluation.gold_scores(total.pairs, total.spans, job.confusion)
    return {unit: statuses.total(), **statuses, **as_summary(scores)}


def unknown_gold_warning(node_type: str, label: object) -> str:
    """Return the warning for a gold label that the model cannot predict."""
    return f"the gold label '{label}' is unknown for type '{node_type}', so it counts as wrong."
