"""The one syntax tree of all dialects, and its text."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

NAME = r"(?:-(?=\d))?\w(?:[\w']|-(?!>)|\.(?=\w))*"
COUNTING_WORD = r"(?i:at[ _-]?most|at[ _-]?least|exactly)"


@dataclass(frozen=True, slots=True)
class Term:
    """A variable or a constant. Checking a rule fills in `variable` and `type`.

    `i+1` is the variable i with a `shift` of 1.
    """

    name: str
    variable: bool = False
    type: str = ""
    shift: int = 0
    plus: bool = field(default=False, compare=False)
    quoted: bool = field(default=False, compare=False)
    mark: str = field(default="", compare=False)  # `!` or `?`, in a declaration
    at: int = field(default=0, compare=False)  # the offset in the statement

    @property
    def unshifted(self) -> "Term":
        return replace(self, shift=0) if self.shift else self


@dataclass(frozen=True, slots=True)
class Atom:
    """`p(a, b)` or its negation. With `labels`, it holds when the label is one of them."""

    predicate: str
    terms: tuple[Term, ...]
    labels: tuple[Term, ...] | None = None
    positive: bool = True
    at: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Equal:
    """`a = b` or its negation; if `ordered`, `a < b` or its negation."""

    terms: tuple[Term, ...]
    positive: bool = True
    ordered: bool = False

    @property
    def numeric(self) -> bool:
        """Whether the terms stand for numbers, which need not be entities."""
        return self.ordered or any(term.shift for term in self.terms)


@dataclass(frozen=True, slots=True)
class Connective:
    """`and` and `or` take any number of parts, so true and false are the empty ones.

    `not` takes one part, `implies` and `iff` two. `either` is Alchemy's `*`: both signs in turn.
    """

    operator: str
    parts: tuple["Formula", ...]


@dataclass(frozen=True, slots=True)
class Quantified:
    universal: bool
    variables: tuple[Term, ...]
    body: "Formula"


@dataclass(frozen=True, slots=True)
class Counted(Quantified):
    """True when from `low` to `high` bindings of `variables` make `body` true.

    It is never `universal`: `exists` is the case from 1, with no `high`.
    """

    low: int
    high: int | None

    @property
    def quantifier(self) -> str:
        if self.high is None:
            return f"atleast {self.low}"
        return f"exactly {self.high}" if self.low == self.high else f"atmost {self.high}"


Formula: TypeAlias = Atom | Equal | Connective | Quantified
Literal: TypeAlias = Atom | Equal
TRUE, FALSE = Connective("and", ()), Connective("or", ())


def walk(formula: Formula) -> Iterator[Formula]:
    """Yield a formula and everything in it, left to right."""
    stack = [formula]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Connective):
            stack.extend(reversed(node.parts))
        elif isinstance(node, Quantified):
            stack.append(node.body)


def terms_of(formula: Formula) -> list[Term]:
    return [term for node in walk(formula) if isinstance(node, Atom | Equal) for term in node.terms]


def variables_of(*formulas: Formula) -> tuple[Term, ...]:
    """Return the free variables, in the order in which they first occur."""
    free: dict[Term, None] = {}
    for formula in formulas:
        if isinstance(formula, Quantified):
            found = [v for v in variables_of(formula.body) if v not in formula.variables]
        elif isinstance(formula, Connective):
            found = list(variables_of(*formula.parts))
        else:
            found = [term.unshifted for term in formula.terms if term.variable]
        free.update(dict.fromkeys(found))
    return tuple(free)


def map_terms(formula: Formula, change: Callable[[Term], Term]) -> Formula:
    if isinstance(formula, Connective):
        return Connective(
            formula.operator, tuple([map_terms(part, change) for part in formula.parts])
        )
    if isinstance(formula, Quantified):
        variables = tuple(map(change, formula.variables))
        return replace(formula, variables=variables, body=map_terms(formula.body, change))
    return replace(formula, terms=tuple(map(change, formula.terms)))


LOGICMP_SYMBOLS = {
    "iff": " <-> ", "implies": " -> ", "or": " | ", "and": " & ", "not": "~", "either": "*",
    "forall": "forall {}: {}", "exists": "exists {}: {}",
}  # fmt: skip
ALCHEMY_SYMBOLS = {
    "iff": " <=> ", "implies": " => ", "or": " v ", "and": " ^ ", "not": "!", "either": "*",
    "forall": "FORALL {} {}", "exists": "EXIST {} {}",
}  # fmt: skip
PRACMLN_SYMBOLS = ALCHEMY_SYMBOLS | {"forall": "FORALL {} ({})", "exists": "EXIST {} ({})"}
_BINDING = {"iff": 1, "implies": 2, "or": 3, "and": 4, "not": 5, "either": 5}


def quote(name: str, *, always: bool = False) -> str:
    """Return a constant as rules write it: in quotes, unless it is a plain name."""
    if not always and re.fullmatch(NAME, name):
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquote(text: str) -> str:
    return re.sub(r"""\\(["'\\])""", r"\1", text[1:-1])


def show(formula: Formula, symbols: Mapping[str, str] = LOGICMP_SYMBOLS, outer: int = 0) -> str:
    """Return a formula's text, with no more brackets than it needs."""
    if isinstance(formula, Atom):
        text = f"{formula.predicate}({', '.join(map(_show_term, formula.terms))})"
        if formula.labels is not None:
            text += f"@({', '.join(quote(label.name) for label in formula.labels)})"
        return text if formula.positive else symbols["not"] + text
    if isinstance(formula, Equal):
        negation, relation = (" >= ", " < ") if formula.ordered else (" != ", " = ")
        text = (relation if formula.positive else negation).join(map(_show_term, formula.terms))
        return f"({text})" if outer > _BINDING["not"] else text
    if isinstance(formula, Quantified):
        names = ", ".join(variable.name for variable in formula.variables)
        pattern = symbols["forall" if formula.universal else "exists"]
        if isinstance(formula, Counted):
            pattern = formula.quantifier + " {}: {}"
        text = pattern.format(names, show(formula.body, symbols))
        return f"({text})" if outer else text
    if not formula.parts:
        return "true" if formula == TRUE else "false"
    binding = _BINDING[formula.operator]
    if formula.operator in ("not", "either"):
        return symbols[formula.operator] + show(formula.parts[0], symbols, binding + 1)
    if len(formula.parts) == 1:
        return show(formula.parts[0], symbols, outer)
    text = symbols[formula.operator].join([show(p, symbols, binding + 1) for p in formula.parts])
    return f"({text})" if outer > binding else text


def _show_term(term: Term) -> str:
    text = term.name if term.variable else quote(term.name, always=term.quoted)
    if term.shift:
        text += f"{term.shift:+}"
    return "+" + text if term.plus else text
