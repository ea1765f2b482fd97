"""The summary of a CRF command, with its confusion matrices as tables."""

from collections.abc import Mapping
from typing import Any

import click

from structkit.cli._report import print_summary


def print_crf_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_summary(summary, as_json)
        return
    print_summary({key: value for key, value in summary.items() if key != "confusion"}, as_json)
    for kind, rows in summary.get("confusion", {}).items():
        table = [["", *next(iter(rows.values()))]]
        table += [[gold, *map(str, counts.values())] for gold, counts in rows.items()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        click.echo(f"confusion of {kind} (rows: gold, columns: predicted)", err=True)
        for row in table:
            click.echo("  " + "  ".join(map(str.rjust, row, widths)), err=True)
