"""A rule file, as a model obeys it. Importing this loads the rule language, which takes a while."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from structkit.core.base.files import PathArg
from structkit.core.constraints.edge_rules import edge_table
from structkit.core.constraints.kept_rules import KeptProgram, in_the_model
from structkit.core.logic.formulas import Atom, Formula, Quantified, map_terms, terms_of, walk
from structkit.core.logic.graph_rules import GraphRules
from structkit.core.logic.rule_sets import RuleText, bare_atom
from structkit.core.logic.rule_text import parse_lines, read_rule_text
from structkit.core.logic.rules import Rule
from structkit.core.logic.sentence_rules import SentenceRules
from structkit.core.logic.statements import Statement
from structkit.core.logic.syntax import ParsedRule
from structkit.core.structures.factor_graph import Flags

Labels = Mapping[str, tuple[str, ...]]
"""The labels of each node type."""
EdgeTypes = Collection[tuple[str, str, str]]
"""The name, source type and target type of each named edge set."""


@dataclass(frozen=True)
class Folded:
    """A program split into hard rules about neighbours, and the `rest`, which must be grounded.

    `allowed[edge name][source label, target label]` says whether the former allow that pair.
    """

    allowed: Mapping[str, Flags]
    rest: GraphRules | None


class RuleProgram:
    """The rules of one file. `predicates` holds the names that they speak of.

    `rules` grounds them, and is made by `grounding`: `GraphRules`, or `SentenceRules` for words.
    """

    def __init__(
        self, text: RuleText, grounding: Callable[[RuleText], GraphRules] = GraphRules
    ) -> None:
        self.text, self._grounding = text, grounding
        self.rules = grounding(text)
        formulas = (part for line in text.lines for part in walk(line.formula))
        self.predicates = {part.predicate for part in formulas if isinstance(part, Atom)}
        self._folded: dict[object, Folded] = {}

    @classmethod
    def read(cls, path: PathArg) -> Self:
        """Return the rules of a `.rules` or `.mln` file."""
        return cls(read_rule_text(path))

    @classmethod
    def restore(cls, kept: KeptProgram) -> Self:
        """Return the rules that a model file stored."""
        statements = [
            Statement(in_the_model(file), line, text) for file, line, text in kept.statements
        ]
        lines = parse_lines(statements, kept.dialect)
        return cls(RuleText(kept.dialect, kept.domains, lines, {}, None, "", frozenset()))

    def over_sentences(self, aliases: Mapping[str, str]) -> "RuleProgram":
        """Return these rules as rules about words. `aliases` gives columns further names."""
        return RuleProgram(self.text, partial(SentenceRules, aliases=aliases))

    def keep(self, labels: Labels, edges: EdgeTypes) -> KeptProgram:
        """Return the declarations, and the rules that name no node by its number."""
        particular = {
            rule.source
            for rule in self._typed_rules(labels, edges)
            if any(not term.variable and term.type in labels for term in terms_of(rule.body))
        }
        sources = [line.source for line in self.text.lines if line.source not in particular]
        statements = [(Path(each.path).name, each.line, each.text) for each in sources]
        return KeptProgram(self.text.dialect, dict(self.text.domains), statements)

    def without(self, others: Sequence["RuleProgram"]) -> "RuleProgram":
        """Return these rules less those that the others state too, with whatever weight."""
        stated = {_identity(line) for other in others for line in other.text.lines}
        return self._select(lambda line: bool(bare_atom(line)) or _identity(line) not in stated)

    def only(self, sources: Collection[Statement]) -> "RuleProgram":
        """Return the declarations, and the rules that these statements give."""
        return self._select(lambda line: bool(bare_atom(line)) or line.source in sources)

    def fold(self, labels: Labels, edges: EdgeTypes) -> Folded:
        """Split off the hard rules about neighbours. Graphs with the same names share the work."""
        key = tuple(labels.items()), frozenset(edges)
        if (known := self._folded.get(key)) is not None:
            return known
        rules = self._typed_rules(labels, edges)
        tables = [edge_table(rule, {name for name, _, _ in edges}) for rule in rules]
        unfolded = {rule.source for rule, table in zip(rules, tables, strict=True) if not table}
        folded = {rule.source for rule in rules} - unfolded
        allowed: dict[str, Flags] = {}
        for name, table in filter(None, tables):
            allowed[name] = allowed.get(name, table) & table
        rest = self._select(lambda line: line.source not in folded).rules if unfolded else None
        found = Folded(allowed, rest)
        self._folded = {key: found}
        return found

    def _typed_rules(self, labels: Labels, edges: EdgeTypes) -> list[Rule]:
        ends: dict[str, set[tuple[str, str]]] = {}
        for name, source, target in edges:
            ends.setdefault(name, set()).add((source, target))
        _, rules = self.rules.check(labels, ends)
        return rules

    def _select(self, wanted: Callable[[ParsedRule], bool]) -> "RuleProgram":
        return RuleProgram(
            replace(self.text, lines=list(filter(wanted, self.text.lines))), self._grounding
        )


def _identity(line: ParsedRule) -> tuple[Formula, bool]:
    """Return what two spellings of a rule share: its formula, with the variables numbered."""
    formula = line.formula
    quantifiers = [part for part in walk(formula) if isinstance(part, Quantified)]
    bound = {variable.name for part in quantifiers for variable in part.variables}
    while isinstance(formula, Quantified) and formula.universal:
        formula = formula.body
    used = dict.fromkeys(term.name for term in terms_of(formula) if term.name in bound)
    numbers = {name: f"#{number}" for number, name in enumerate(used)}
    renamed = map_terms(formula, lambda term: replace(term, name=numbers.get(term.name, term.name)))
    return renamed, line.hard
