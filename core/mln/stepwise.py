"""From text to clauses one step at a time, under the names that LogicMP gave the steps."""

from collections.abc import Iterable, Mapping

from structkit.core.base.errors import UsageError
from structkit.core.logic.checking import check_constants
from structkit.core.logic.formulas import Atom, Connective, Equal, Formula, Quantified
from structkit.core.logic.rule_sets import build_rules
from structkit.core.logic.rule_text import parse_text
from structkit.core.logic.rules import Rule
from structkit.core.logic.syntax import ParsedRule
from structkit.core.logic.vocabulary import Predicate, listed_domains


def pyparsing_parse(text: str) -> ParsedRule:
    """Parse one rule. A syntax error is an InputError that shows the place."""
    lines = parse_text(text).lines
    if len(lines) != 1:
        raise UsageError(f"the text has {len(lines)} rules, not one.", "Pass it whole to LogicMP.")
    return lines[0]


def construct(
    tree: ParsedRule, name2predicate: Mapping[str, Predicate] | Iterable[Predicate]
) -> Rule:
    """Check a parsed rule against predicates. The result has `apply()` and `clauses()`."""
    given = name2predicate.values() if isinstance(name2predicate, Mapping) else name2predicate
    predicates = {predicate.name: predicate for predicate in given}
    rule, *others = build_rules(tree, predicates, "logicmp")
    if others:
        raise tree.source.error("'*' makes several rules.", "Pass the text to LogicMP.")
    check_constants(rule.body, rule.source, listed_domains(predicates.values()), rule.dialect)
    return rule


def is_conjunctive_normal_form(rule: Rule) -> bool:
    """Tell whether a rule is an `and` of `or`s of literals, or of `exists` over literals."""
    members = [member for clause in _parts(rule.body, "and") for member in _parts(clause, "or")]
    return all(
        all(map(_is_literal, _parts(member.body, "and")))
        if isinstance(member, Quantified) and not member.universal
        else _is_literal(member)
        for member in members
    )


def _parts(formula: Formula, operator: str) -> list[Formula]:
    if isinstance(formula, Connective) and formula.operator == operator:
        return [inner for part in formula.parts for inner in _parts(part, operator)]
    return [formula]


def _is_literal(formula: Formula) -> bool:
    if isinstance(formula, Connective) and formula.operator == "not":
        formula = formula.parts[0]
    return isinstance(formula, Atom | Equal)
