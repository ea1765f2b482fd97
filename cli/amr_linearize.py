import click

from structkit.cli import _options as options
from structkit.cli._report import print_summary, reporting
from structkit.core.base.files import Source


@click.command(epilog="Example: structkit amr-linearize train.amr -o corpus --learn-bpe 10000")
@click.argument("source", metavar="INPUT", type=options.INPUT)
@click.option(
    "-o", "--output", "folder", type=click.Path(), required=True, metavar="DIR", help="Write here."
)
@click.option("--prefix", metavar="NAME", help="Start of the file names.  [default: INPUT's stem]")
@click.option(
    "--learn-bpe",
    type=click.IntRange(min=1),
    metavar="N",
    help="Learn N merges from the graphs and sentences, and write bpe.codes.",
)
@click.option("--bpe-codes", type=options.INPUT, help="Split words by this subword-nmt file.")
@click.option(
    "--slots",
    type=click.IntRange(min=0),
    default=4,
    show_default=True,
    metavar="N",
    help="Write one file for each of a path's first N steps.",
)
@click.option("--keep-wiki", is_flag=True, help="Keep :wiki links in the baseline sequence.")
@click.option("--skip-invalid", is_flag=True, help="Report a bad graph and leave its lines empty.")
@options.threads
@options.charset
@options.as_json
def command(
    source: Source,
    folder: str,
    prefix: str | None,
    learn_bpe: int | None,
    bpe_codes: Source | None,
    slots: int,
    keep_wiki: bool,
    skip_invalid: bool,
    threads: int | None,
    as_json: bool,
) -> None:
    """Turn AMR graphs into sequences, path matrices and tokenised sentences.

    Line k of every file belongs to graph k.
    """
    from structkit.core.jobs.amr import linearize_file

    with reporting() as reporter:
        summary = linearize_file(
            source,
            folder,
            prefix=prefix,
            learn_bpe=learn_bpe,
            bpe_codes=bpe_codes,
            slots=slots,
            keep_wiki=keep_wiki,
            skip_invalid=skip_invalid,
            threads=threads,
            reporter=reporter,
        )
    print_summary(summary, as_json)
