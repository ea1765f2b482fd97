from typing import Any

import click

from structkit.cli import _logic_options, _options
from structkit.cli._report import check_json, print_summary, reporting


@click.command(
    epilog="Example: structkit logic-infer --rules club.mln --facts club.db --query Sails"
)
@_logic_options.rule_files
@_logic_options.one_file("--facts", "What is known, one atom a line.", required=True)
@_logic_options.one_file("--queries", "Atoms to infer. Their signs are gold labels.")
@click.option(
    "--query",
    multiple=True,
    metavar="PREDICATE",
    help="Infer all its atoms.  [default: the predicates without facts]",
)
@_options.output
@click.option(
    "--aggregate",
    type=_logic_options.choice("sum", "mean"),
    help="Add up a message's groundings, or average them.  [default: sum]",
)
@_logic_options.inference
@click.option("--explain", metavar="ATOM", help="List the rules that moved this atom most.")
@click.option("--map", "best_world", is_flag=True, help="Find the best world under the hard rules.")
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=60.0,
    show_default=True,
    metavar="S",
    help="Seconds for the search of --map.",
)
@click.option(
    "--solver",
    default="auto",
    shell_complete=_options.SOLVER_NAMES,
    metavar="NAME",
    help="For --map, as in crf-predict.",
)
@click.option("--allow-unsolved", is_flag=True, help="Exit with 0 even if --map finds no world.")
@_options.threads
@_options.charset
@_options.as_json
def command(as_json: bool, allow_unsolved: bool, **options: Any) -> None:
    """Infer atoms' probabilities from rules and facts.

    The output is TSV: atom, probability and log_odds, or with --map, atom and value. A rule file
    from logic-fit brings its own settings, which take the place of the defaults.
    """
    from structkit.core.jobs.logic import logic_infer

    check_json(as_json, options["output"])
    source = click.get_current_context().get_parameter_source
    with reporting() as reporter:
        for name in () if options["best_world"] else ("time_limit", "solver", "allow_unsolved"):
            if source(name) is click.core.ParameterSource.COMMANDLINE:
                reporter.warn(f"--{name.replace('_', '-')} does nothing without --map.")
        summary = logic_infer(reporter=reporter, **options)
    explanation = None if as_json else summary.pop("explanation", None)
    print_summary(summary, as_json)
    if explanation is not None:
        moved = "was moved, in log-odds, by" if explanation else "was moved by no rule."
        click.echo(f"{options['explain']} {moved}", err=True)
        for each in explanation:
            click.echo("  {log_odds:+9.4g}  {file}:{line}  {rule}".format(**each), err=True)
    if summary.get("status") in ("infeasible", "unknown") and not allow_unsolved:
        raise click.exceptions.Exit(3)
