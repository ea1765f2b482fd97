"""Options that the three kernel commands share."""

import click

input_format = click.option(
    "--from",
    "input_format",
    type=click.Choice(["tsv", "csv", "msrp", "rte", "jsonl"], case_sensitive=False),
    help="Format of the pairs.  [default: by suffix, or else by content]",
)
columns = click.option(
    "--columns",
    metavar="SOURCE,TARGET[,LABEL]",
    help="Columns or JSON keys to read, by name or by number from 1.",
)
