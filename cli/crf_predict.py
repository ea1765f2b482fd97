"""`structkit crf-predict`: label graphs or sentences with a CRF."""

from typing import Any

import click

from structkit.cli import _options
from structkit.cli._crf_summary import print_crf_summary
from structkit.cli._report import check_json, exit_if_unsolved, reporting
from structkit.core.base.collector import collect_rarely
from structkit.core.base.files import Source


@click.command(
    epilog="Example: structkit crf-predict --model crf.model test.jsonl --constraints rules.yaml"
)
@click.argument("graphs", type=_options.INPUT, metavar="INPUT")
@click.option(
    "--from",
    "kind",
    type=_options.choice("graphs", "labels"),
    help="The input's format.  [default: as in training]",
)
@click.option("--model", type=_options.MODEL, help="A trained CRF.  [default: the graphs' scores]")
@click.option(
    "--constraints",
    type=_options.INPUT,
    multiple=True,
    help="Constraints (.jsonl, .yaml) or rules (.rules, .mln) to obey.",
)
@click.option(
    "--model-constraints/--no-model-constraints",
    default=True,
    help="Obey the constraints and rules that the model was trained under.  [default: obey]",
)
@_options.output
@click.option(
    "--solver",
    shell_complete=_options.SOLVER_NAMES,
    default="auto",
    show_default=True,
    metavar="NAME",
    help="auto, relaxation (no search), toulbar2, or ad3 (the optional package).",
)
@click.option(
    "--time-limit",
    type=float,
    default=10,
    show_default=True,
    metavar="S",
    help="Seconds for each graph; inf for no limit.",
)
@click.option("--marginals", is_flag=True, help="Add each label's probability.")
@click.option("--nbest", type=click.IntRange(min=1), metavar="K", help="Add the K best labellings.")
@click.option("--confusion", is_flag=True, help="Show a confusion matrix against the gold labels.")
@click.option("--allow-unsolved", is_flag=True, help="Exit with 0 even if a graph has no labels.")
@_options.line_by_line
@_options.shard
@_options.scheduler
@_options.threads
@_options.as_json
@_options.charset
def command(
    graphs: Source, output: str | None, allow_unsolved: bool, as_json: bool, **settings: Any
) -> None:
    """Label the graphs, or the sentences of a label file, in INPUT without breaking a constraint.

    Writes one JSON line for each graph, with a status: optimal, feasible (valid, but not proved
    best), infeasible or unknown. The last two have no labels, and make the exit code 3.
    For a label file, writes its rows with the predicted label last.
    """
    collect_rarely()  # imports, too, make many objects and no garbage
    from structkit.core.jobs.crf import predict_crf

    check_json(as_json, output)
    with reporting() as reporter:
        summary = predict_crf(graphs, output, reporter=reporter, **settings)
    print_crf_summary(summary, as_json)
    if not allow_unsolved:
        exit_if_unsolved(summary)
