"""`structkit results`: one table from many runs' scores."""

import json
from typing import Any

import click

from structkit.cli import _options
from structkit.core.base.files import Source, check_outputs, open_output


@click.command(epilog="Example: structkit results runs/*/seed*/*.json")
@click.argument("paths", metavar="SCORES...", nargs=-1, required=True, type=_options.INPUT)
@click.option("--key", "keys", multiple=True, metavar="NAME", help="Show this score; repeatable.")
@_options.output
@_options.as_json
@_options.charset
def command(
    paths: tuple[Source, ...], keys: tuple[str, ...], output: str | None, as_json: bool
) -> None:
    """Tabulate files of `evaluate --json`, as mean ± deviation over seeds.

    Files whose paths differ only in a part like `seed1` are runs of one experiment.
    """
    from structkit.core.drawing.text import format_table
    from structkit.core.jobs.results import collect_results

    check_outputs([output], paths)
    results = collect_results(paths, keys)
    table = format_table("experiment", {name: _cells(row) for name, row in results.items()})
    with open_output(output) as stream:
        print(json.dumps(results, ensure_ascii=False) if as_json else table, file=stream)


def _cells(row: dict[str, Any]) -> dict[str, object]:
    cells: dict[str, object] = {"runs": min(score["runs"] for score in row.values())}
    for key, score in row.items():
        spread = "" if score["deviation"] is None else f" ± {score['deviation']:.2f}"
        cells[key] = f"{score['mean']:.2f}{spread}"
    return cells
