import click

from structkit.cli import _options as options
from structkit.cli._report import check_json, print_summary, reporting
from structkit.core.base.collector import collect_rarely
from structkit.core.base.files import Source
from structkit.core.base.parallel import Shard


@click.command(epilog="Example: structkit amr-generate --model amr.model test.amr -o test.txt")
@click.argument("source", metavar="INPUT", type=options.INPUT)
@click.option("--model", type=options.MODEL, required=True, help="A generator from `train`.")
@options.output
@click.option(
    "--beam",
    type=click.IntRange(min=1),
    metavar="N",
    help="Beam width; 1 is greedy.  [default: the model's, usually 5]",
)
@click.option(
    "--nbest",
    type=click.IntRange(min=1),
    metavar="K",
    help="Write up to K rows a graph: its number, the rank, the score and the sentence.",
)
@click.option(
    "--length-penalty",
    type=float,
    metavar="A",
    help="Higher favours longer sentences.  [default: the model's]",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Write a JSON line for each graph, with what its sentence lacks and adds.",
)
@click.option(
    "--unconstrained",
    is_flag=True,
    help="Search by the model's probabilities alone; names and numbers may then be lost.",
)
@click.option("--skip-invalid", is_flag=True, help="Report a bad graph and leave its line empty.")
@options.shard
@options.threads
@options.device
@options.charset
@options.as_json
def command(
    source: Source,
    model: str,
    output: str | None,
    beam: int | None,
    nbest: int | None,
    length_penalty: float | None,
    report: str | None,
    unconstrained: bool,
    skip_invalid: bool,
    shard: Shard | None,
    threads: int | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Write a sentence for each AMR graph.

    INPUT is an AMR file, or any one file of a corpus from amr-linearize. Each sentence keeps
    its graph's names, numbers and dates. The summary counts what is still missing or added.
    """
    collect_rarely()
    from structkit.core.jobs.amr import generate_file

    check_json(as_json, output)
    if report is not None:
        check_json(as_json, report)
    with reporting() as reporter:
        summary = generate_file(
            model,
            source,
            output,
            beam=beam,
            nbest=nbest,
            length_penalty=length_penalty,
            constrained=not unconstrained,
            report=report,
            skip_invalid=skip_invalid,
            shard=shard,
            threads=threads,
            device=device,
            reporter=reporter,
        )
    print_summary(summary, as_json)
