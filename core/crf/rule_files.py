"""The constraint and rule files of one run, and which of them bind each graph."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from structkit.core.base.errors import suggest
from structkit.core.base.files import PathArg, suffix
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.crf.problem import Names, Rules
from structkit.core.formats.constraints import read_constraints
from structkit.core.structures.typed_graph import Constraint

if TYPE_CHECKING:
    from structkit.core.logic.graph_rules import GraphRules


class RuleFiles:
    """`files` names all that was read, and `bound` holds the constraints that name one graph.

    Set `names` for graphs of bare scores.
    """

    def __init__(self, paths: Iterable[PathArg], reporter: Reporter = SILENT) -> None:
        self.files: list[PathArg] = []
        self.bound: dict[str, list[Constraint]] = {}
        self.names = Names()
        self._general: list[Constraint] = []
        self._programs: list[GraphRules] = []
        for path in paths:
            self.files.append(path)
            if suffix(path) in (".rules", ".mln"):
                # Imported here because the rule language takes a while to load.
                from structkit.core.logic import graph_rules

                self._programs.append(graph_rules.GraphRules(path))
                self.files += self._programs[-1].files
                for warning in self._programs[-1].warnings:
                    reporter.warn(warning)
                continue
            if not (found := read_constraints(path)):
                reporter.warn(f"{path} holds no constraints.")
            for graph, constraints in found.items():
                own = self._general if graph is None else self.bound.setdefault(graph, [])
                own += constraints

    def binding(self, graph_id: Any) -> Rules:
        listed = [*self._general, *self.bound.get(str(graph_id), ())]
        return Rules(listed, self._programs, self.names)

    def check_ids(self, ids: Iterable[Any]) -> None:
        """Refuse a constraint on a graph that is not among these."""
        known = set(map(str, ids))
        for graph, constraints in self.bound.items():
            if graph not in known and constraints:
                place = constraints[0].place._replace(field="graph")
                raise place.error(
                    f"unknown graph id '{graph}'.", suggest(graph, sorted(known)[:5000])
                )
