"""The entry point. Each public module of this package is a subcommand, named `command`."""

import io
import os
import pkgutil
import signal
import sys
from importlib import import_module

import click

from structkit import cli
from structkit.core import __version__
from structkit.core.base.errors import StructkitError, UsageError, suggest


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(cli.__path__)
        return sorted(m.name.replace("_", "-") for m in modules if not m.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{cli.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among commands that are already imported.
        name, known = args[0], self.list_commands(ctx)
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            raise UsageError(f"there is no command '{name}'.", suggest(name, known))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except StructkitError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            # Python flushes stdout once more as it exits, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            cause = f"{error.filename or 'output'}: {error.strerror or error}."
            click.echo(f"{cause}\n  Check the path, its permissions and the free space.", err=True)
            ctx.exit(1)
        except MemoryError:
            click.echo("Out of memory.\n  Split the input, or use smaller settings.", err=True)
            ctx.exit(1)


@click.group(
    cls=_Subcommands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: structkit train --train train.conllu --dev dev.conllu -o parser.model",
)
@click.version_option(__version__, prog_name="structkit")
def structkit() -> None:
    """Predict structure in language and documents."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # A polite kill unwinds like Ctrl-C, so that scratch files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    structkit(prog_name="structkit")
