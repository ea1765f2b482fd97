"""The options that logic-infer and logic-fit share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from structkit.cli._options import INPUT

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


rule_files = _together(
    click.option("--rules", type=INPUT, required=True, help="Rules, and their declarations."),
    click.option("--predicates", type=INPUT, help="Declarations, in a file of their own."),
    click.option(
        "--dialect",
        type=choice("alchemy", "clauses", "logicmp"),
        help="[default: alchemy for .mln, clauses with --predicates, else logicmp]",
    ),
)
inference = _together(
    click.option("--steps", type=click.IntRange(1, 100_000), help="Updates.  [default: 5]"),
    click.option(
        "--damping",
        type=click.FloatRange(0, 1, max_open=True),
        help="The share of the previous log-odds that an update keeps.  [default: 0]",
    ),
    click.option(
        "--world",
        type=choice("closed-if-listed", "closed", "open"),
        help="Unlisted atoms of predicates that are not queried are false: where the predicate "
        "has facts, always, or never.  [default: closed-if-listed]",
    ),
    click.option(
        "--self-groundings/--no-self-groundings",
        default=None,
        help="Count groundings in which one atom occurs twice.  [default: count]",
    ),
    click.option(
        "--hard-weight",
        type=click.FloatRange(0, min_open=True),
        help="A hard rule's weight in the updates.  [default: 20, or twice the largest weight]",
    ),
)
