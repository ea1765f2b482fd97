"""The flags of the programs that structkit replaces, accepted without a place in `--help`."""

from collections.abc import Mapping

import click


class AliasedCommand(click.Command):
    """Rewrites old flags before parsing. `--snake_case` is always `--snake-case`.

    An alias maps a flag to its replacement. "" keeps the flag's value as an argument, and None
    drops the flag with its value.
    """

    aliases: Mapping[str, str | None] = {}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rewritten, remaining = [], iter(args)
        for argument in remaining:
            if argument == "--":
                rewritten += [argument, *remaining]
            elif not argument.startswith("--"):
                rewritten.append(argument)
            else:
                flag, equals, value = argument.partition("=")
                flag = flag.replace("_", "-")
                replacement = self.aliases.get(flag, flag)
                if replacement:
                    rewritten.append(replacement + equals + value)
                elif replacement == "" and equals:
                    rewritten.append(value)
                elif replacement is None and not equals:
                    next(remaining, None)
        return super().parse_args(ctx, rewritten)


def with_aliases(aliases: Mapping[str, str | None]) -> type[click.Command]:
    return type("Command", (AliasedCommand,), {"aliases": aliases})
