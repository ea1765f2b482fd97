"""Hard rules that the facts break by themselves."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from structkit.core.base.errors import InputError
from structkit.core.logic.bindings import World, open_bindings
from structkit.core.logic.clauses import Member
from structkit.core.logic.formulas import Atom, Literal, quote
from structkit.core.logic.rules import Clause
from structkit.core.logic.tables import Rows, Table
from structkit.core.mln.problem import InferenceProblem


def broken_hard_rules(problem: InferenceProblem) -> Iterator[str]:
    """Yield a warning for each such rule, which names one broken grounding.

    This is advice, and no proof of the contrary: it passes over clauses with `exists` or a count,
    and over those too large to ground.
    """
    for rule in problem.rules.rules:
        for clause in rule.clauses(problem.domains) if rule.weight is None else ():
            if not all(isinstance(member, Literal) for member in clause.members):
                continue
            with suppress(InputError):
                if (rows := failing_rows(problem, clause)).count:
                    names = [
                        f"{v.name} = {quote(list(problem.domains[v.type])[column[0]])}"
                        for v, column in rows.columns.items()
                    ]
                    where = f" for {', '.join(names)}" if names else ""
                    yield f"{rule.source.place}: the facts break this hard rule{where}."
                    break


def failing_rows(problem: InferenceProblem, clause: Clause, undecided: Atom | None = None) -> Rows:
    """Return the groundings whose literals are all known to fail; `undecided` may be unknown.

    Each literal gets a table of its own, in which whatever is not certain satisfies it.
    """
    members: list[Member] = []
    tables = {}
    for number, member in enumerate(clause.members):
        if isinstance(member, Atom):
            table = problem.facts[member.predicate]
            if_unknown = float(member.positive != (member == undecided))
            certain = (table.values == 0) | (table.values == 1)
            values = np.where(certain, table.values, if_unknown)
            default = 0.0 if table.closed else if_unknown
            tables[str(number)] = Table(table.shape, table.keys, values, default)
            member = replace(member, predicate=str(number))
        members.append(member)
    world = World(problem.domains, tables, {})
    return open_bindings(clause.rule, world, members, clause.variables, Rows())
