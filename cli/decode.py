"""`structkit decode`: parse or tag with a trained model."""

import os
import sys
from typing import Any

import click

from structkit.cli import _options
from structkit.cli._aliases import with_aliases
from structkit.cli._report import check_json, exit_if_unsolved, print_summary, reporting
from structkit.core.base.collector import collect_rarely
from structkit.core.base.files import Source


@click.command(
    cls=with_aliases({"--status": None, "--ncrfpp": None}),
    epilog="Example: structkit decode --model parser.model story.txt -o story.conllu "
    "--output-constituency story.ptb",
)
@click.argument("sources", metavar="INPUT...", type=click.Path(allow_dash=True), nargs=-1)
@click.option(
    "--model",
    type=_options.MODEL,
    help="A model that `train` wrote.  [default: the English parser]",
)
@click.option(
    "--from",
    "kind",
    type=_options.choice("conll", "brackets", "labels", "tokens", "text", "documents"),
    help="The input's format.",
)
@_options.output
@click.option("--output-dependency", type=_options.OUTPUT, help="Write CoNLL-U here.")
@click.option("--output-constituency", type=_options.OUTPUT, help="Write brackets here.")
@click.option("--output-labels", type=_options.OUTPUT, help="Write the label rows here.")
@click.option("--output-json", type=_options.OUTPUT, help="Write everything here, as JSON Lines.")
@click.option("--gold-dependency", type=_options.INPUT, help="Score against this CoNLL file.")
@click.option("--gold-constituency", type=_options.INPUT, help="Score against these brackets.")
@click.option("--evalb-param", type=_options.INPUT, help="Score brackets as EVALB does with this.")
@click.option(
    "--constraints",
    type=_options.INPUT,
    multiple=True,
    help="Rules (.rules, .mln) or constraints (.jsonl, .yaml) for the words' labels to obey.",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="S",
    help="Seconds for each sentence that breaks a rule; inf for no limit.  [default: 10]",
)
@click.option("--nbest", type=click.IntRange(1, 1000), metavar="K", help="Give the K best trees.")
@click.option("--confidence", is_flag=True, help="Add a confidence per tree, arc and bracket.")
@click.option(
    "--precision",
    type=click.Choice(["auto", "fp32", "bf16"]),
    help="Run the network in torch, with this arithmetic.  [default: int8, compiled]",
)
@click.option(
    "--feature-columns",
    metavar="NAME,...",
    callback=lambda _ctx, _param, value: value.lower().split(",") if value else None,
    help="The input's columns for a model's features, such as xpos or column2.",
)
@click.option("--offsets", is_flag=True, help="Add each token's place in the text to CoNLL-U.")
@click.option(
    "--abbreviations",
    type=_options.INPUT,
    help="Words whose full stop ends no sentence, one on each line.",
)
@click.option("--overwrite", is_flag=True, help="Replace the input's own lemmas and features.")
@_options.line_by_line
@click.option(
    "--config",
    type=click.Path(),
    metavar="PATH",
    help="One of the original's `status=decode` files.",
)
@click.option("--test", type=_options.INPUT, hidden=True)
@click.option("--gpu", type=bool, hidden=True)
@click.option("--multitask", is_flag=True, hidden=True, expose_value=False)
@_options.shard
@_options.threads
@_options.device
@_options.charset
@_options.as_json
def command(
    sources: tuple[str, ...],
    config: str | None,
    test: Source | None,
    gpu: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Parse or tag sentences with a trained model.

    INPUT is a file, a folder, or - for stdin. Stdout gets the dependencies if the model has
    them, else its brackets, else its labels. A sentence that cannot obey --constraints is
    written without them and marked, and makes the exit code 3.
    """
    if "numpy" not in sys.modules:  # BLAS is not used, and its threads would spin as they start
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    from structkit.core.jobs.decoding import decode_file

    options["source"] = _options.as_sources(sources) or None
    arguments = {key: value for key, value in options.items() if value is not None}
    if config or test or gpu is not None:
        from structkit.core.jobs.decoding_original import with_original_options

        charset = _options.current_charset()
        arguments = with_original_options(arguments, config, test, gpu, charset)
    check_json(as_json, *(path for key, path in arguments.items() if key.startswith("output")))
    model, source = arguments.pop("model", None), arguments.pop("source", [])
    with reporting() as reporter:
        summary = decode_file(model, source, **arguments, reporter=reporter)
    print_summary(summary, as_json)
    exit_if_unsolved(summary)
