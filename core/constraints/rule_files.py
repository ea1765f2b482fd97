"""The constraints and rules of one run, and which of them bind each graph."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from structkit.core.base.errors import suggest
from structkit.core.base.files import PathArg, suffix
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.constraints.problem import GraphRules, GraphVocabulary
from structkit.core.structures.typed_graph import Constraint, Place

if TYPE_CHECKING:
    from structkit.core.constraints.programs import RuleProgram


class RuleFiles:
    """What the files of `--constraints` hold: listed constraints, and rule `programs`.

    `general` has the listed constraints on every graph, and `by_graph` those that name a graph's
    id. `files` names all that was read. Where graphs bring their own scores and there is no model,
    the caller sets `names`.
    """

    def __init__(self, paths: Iterable[PathArg], reporter: Reporter = SILENT) -> None:
        self.files: list[PathArg] = []
        self.general: list[Constraint] = []
        self.by_graph: dict[str, list[Constraint]] = {}
        self.programs: list[RuleProgram] = []
        self.names = GraphVocabulary()
        for path in paths:
            self.files.append(path)
            if suffix(path) in (".rules", ".mln"):
                self._read_program(path, reporter)
            else:
                self._read_constraints(path, reporter)

    def _read_constraints(self, path: PathArg, reporter: Reporter) -> None:
        from structkit.core.formats.constraints import read_constraints

        if not (found := read_constraints(path)):
            reporter.warn(f"{path} holds no constraints.")
        for graph, constraints in found.items():
            if graph is None:
                self.general += constraints
            else:
                self.by_graph.setdefault(graph, []).extend(constraints)

    def _read_program(self, path: PathArg, reporter: Reporter) -> None:
        from structkit.core.constraints.programs import RuleProgram

        program = RuleProgram.read(path)
        self.programs.append(program)
        self.files += program.rules.files
        for warning in program.rules.warnings:
            reporter.warn(warning)

    def add_kept(self, kept: KeptRules) -> None:
        """Add a model's own constraints and rules, less those that were given again."""
        given = {_identity(constraint) for constraint in self.general}
        restored = [constraint.restore() for constraint in kept.constraints]
        self.general += [each for each in restored if _identity(each) not in given]
        if kept.programs:
            from structkit.core.constraints.programs import RuleProgram

            self.programs += [
                RuleProgram.restore(stored).without(self.programs) for stored in kept.programs
            ]

    def speak_of_sentences(self, aliases: Mapping[str, str]) -> None:
        """Let rules use the words' order and texts. `aliases` gives columns further names.

        A listed constraint may also call the column behind `label` by the type `word`.
        """
        types = {**aliases, "word": aliases.get("label", "word")}
        self.general = [_renamed(constraint, types) for constraint in self.general]
        for graph, constraints in self.by_graph.items():
            self.by_graph[graph] = [_renamed(constraint, types) for constraint in constraints]
        self.programs = [program.over_sentences(aliases) for program in self.programs]

    def for_graph(self, graph_id: Any = None) -> GraphRules:
        """Return what binds the graph with this id, or, without one, what binds every graph."""
        particular = () if graph_id is None else self.by_graph.get(str(graph_id), ())
        return GraphRules([*self.general, *particular], self.programs, self.names)

    def check_ids(self, ids: Iterable[Any]) -> None:
        """Refuse a constraint on a graph that is not among these."""
        known = set(map(str, ids))
        for graph, constraints in self.by_graph.items():
            if graph not in known and constraints:
                place = constraints[0].place._replace(field="graph")
                raise place.error(
                    f"unknown graph id '{graph}'.", suggest(graph, sorted(known)[:5000])
                )


def as_rules(constraints: Any) -> RuleFiles:
    """Return the rules in a Python caller's argument: constraints, a file, or a list of files."""
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    if isinstance(constraints, str) or (listed and all(map(_is_file_name, listed))):
        return RuleFiles(listed)
    rules = RuleFiles(())
    if constraints is not None:
        from structkit.core.formats.constraints import parse_constraints

        rules.general += parse_constraints(constraints, Place("constraints"))
    return rules


def _is_file_name(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and bool(suffix(value)))


def _renamed(constraint: Constraint, aliases: Mapping[str, str]) -> Constraint:
    literals = tuple(
        each._replace(type=aliases.get(each.type, each.type))
        if isinstance(each.type, str)
        else each
        for each in constraint.literals
    )
    return replace(constraint, literals=literals)


def _identity(constraint: Constraint) -> object:
    """Return what a constraint says, without where it was written."""
    literals = [
        (each.type, each.nodes, str(each.label), each.negated) for each in constraint.literals
    ]
    return constraint.operator, constraint.k, *literals
