"""Fitting and applying CRFs, from file to file: on graphs, or on the sentences of a label file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from structkit.core.base.archive import read_manifest
from structkit.core.base.arguments import (
    as_paths,
    check_model_output,
    check_one_stdin,
)
from structkit.core.base.collector import rare_collections
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, suffix
from structkit.core.base.parallel import Shard
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.crf.request import SolveRequest
from structkit.core.formats.kinds import choose_kind, kind_by_suffix
from structkit.core.jobs.crf_runs import Fitting, Predicting

__all__ = ["fit_crf", "predict_crf"]


def fit_crf(
    graphs: PathArg,
    output: PathArg,
    *,
    kind: str | None = None,
    config: PathArg | None = None,
    overrides: Iterable[str] | Mapping[str, Any] = (),
    dev: PathArg | None = None,
    constraints: PathArg | Sequence[PathArg] = (),
    confusion: bool = False,
    threads: int | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """Train on labelled graphs or a label file, write the model, and return its summary.

    `kind` is "graphs" or "labels", which is the default for `.tsv`. `confusion` adds accuracy and a
    confusion matrix, on the dev data or else the training data.
    """
    from structkit.core.base.config import merge_settings

    check_model_output(output)
    rule_files = as_paths(constraints)
    check_one_stdin([graphs, dev, config, *rule_files])
    settings = merge_settings(config, overrides)
    job = Fitting(graphs, output, config, settings, dev, rule_files, confusion, threads, reporter)
    if _choose_kind(graphs, kind) == "labels":
        from structkit.core.jobs.crf_columns import fit
    else:
        from structkit.core.jobs.crf_graphs import fit
    return fit(job)


def predict_crf(
    graphs: PathArg,
    output: PathArg | None = None,
    *,
    kind: str | None = None,
    model: PathArg | None = None,
    constraints: PathArg | Sequence[PathArg] = (),
    model_constraints: bool = True,
    solver: str = "auto",
    time_limit: float | None = 10.0,
    marginals: bool = False,
    nbest: int | None = None,
    confusion: bool = False,
    line_by_line: bool = False,
    shard: Shard | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """Label graphs, by a model or by their own scores, or the sentences of a label file.

    Returns the count of each status and, where there are gold labels, the accuracy of each type.
    With `line_by_line`, each input line is answered and flushed before the next is read.
    """
    if line_by_line and (shard or scheduler):
        raise UsageError(
            "`line_by_line=True` goes with neither `shard=` nor `scheduler=`.", "Choose one."
        )
    if solver != "auto":  # a wrong name is refused even if no input turns out to need a solver
        from structkit.core.inference.solve import check_solver

        check_solver(solver)
    rule_files = as_paths(constraints)
    check_one_stdin([graphs, *rule_files])
    job = Predicting(
        source=graphs,
        output=output,
        model=model,
        constraints=rule_files,
        model_constraints=model_constraints,
        request=SolveRequest(solver, time_limit, marginals, nbest),
        confusion=confusion,
        line_by_line=line_by_line,
        shard=shard,
        threads=threads,
        scheduler=scheduler,
        reporter=reporter,
    )
    with rare_collections():
        if _kind_for_model(graphs, kind, model) == "labels":
            from structkit.core.jobs.crf_columns import predict
        else:
            from structkit.core.jobs.crf_graphs import predict
        return predict(job)


def _choose_kind(path: PathArg, given: str | None) -> str:
    if given is None:
        return "labels" if kind_by_suffix(path) == "labels" else "graphs"
    return choose_kind(path, given, ("graphs", "labels"))


def _kind_for_model(path: PathArg, given: str | None, model: PathArg | None) -> str:
    """A model reads the kind of file that it was trained on."""
    kind = _choose_kind(path, given)
    if model is None:
        if kind == "labels":
            raise UsageError("a label file holds no scores.", "Name a model with `model=`.")
        return kind
    trained = {"crf": "graphs", "crf-chain": "labels"}.get(read_manifest(model)["kind"], kind)
    stated = given or kind == "labels" or suffix(path) in (".json", ".jsonl")
    if stated and kind != trained:
        cause = f"{model} was trained on {trained}, but {path} is to be read as {kind}."
        raise UsageError(cause, f"Name another model, or pass `kind='{trained}'`.")
    return trained
