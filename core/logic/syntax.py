"""One grammar for all dialects. They differ in what names and weights mean, not in symbols."""

import math
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.logic.formulas import (
    FALSE,
    NAME,
    TRUE,
    Atom,
    Connective,
    Equal,
    Formula,
    Quantified,
    Term,
    show,
    unquote,
)
from structkit.core.logic.statements import STRING, Statement

# A quantifier reaches as far right as it can, because LALR settles conflicts by shifting.
_GRAMMAR = rf"""
?formula: implication | implication _IFF formula -> iff
?implication: disjunction | disjunction _IMPLIES implication -> implies
?disjunction: conjunction | conjunction (_OR conjunction)+ -> or
?conjunction: unary | unary (_AND unary)+ -> and
?unary: _NOT unary -> not
      | "*" unary -> either
      | "(" formula ")"
      | QUANTIFIER variables ":"? formula -> quantified
      | NAME [arguments] [labels] -> atom
      | term EQUALS term -> equal
variables: NAME ("," NAME)*
arguments: "(" (argument ("," argument)*)? ")"
labels: "@" "(" term ("," term)* ")" | "@" term
argument: term [MARK]
term: [PLUS] (NAME | STRING)

QUANTIFIER.2: /(?i:forall|exists?)(?=\s+\w)|[∀∃]/
_IFF: /<[-=]>|[↔⇔]/
_IMPLIES.2: /[-=]>|[→⇒]/
_OR.2: /\|\|?|v(?!\w)|∨/
_AND: /&&?|[\^∧]/
_NOT: /[~!¬]/
EQUALS: /!=|=\/=|==?|≠/
MARK: /[!?]/
PLUS: "+"
NAME: /{NAME}/
STRING: /{STRING}/
%ignore /\s+/
"""
NUMBER = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHT = re.compile(rf"\s*({NUMBER})(?:\s*:|\s+(?![\s=]|!=)|(?=[!~¬(∀∃*]))")
_DOMAIN = re.compile(rf"\s*({NAME})\s*=\s*\{{(.*)\}}\s*\.?", re.DOTALL)
_MEMBER = re.compile(
    rf"\s*(?:(-?\d{{1,18}})\s*,?\s*(?:\.\.\.?|…)\s*,?\s*(-?\d{{1,18}})|({STRING})|({NAME}))"
    r"\s*(?:,\s*|$)"
)
_EXPECTED = {
    "NAME": "a name", "RPAR": "')'", "COMMA": "','", "_AND": "a connective such as &, | or ->",
    "LPAR": "'('", "COLON": "':'",
}  # fmt: skip
_FOREIGN = {
    r":-|<[-=](?!>)": "Write the premise first, as in p(x) -> q(x).",
    r"\b(?:(?i:and|or|not|implies|iff)|V)\s": "The connectives are &, |, ~, -> and <->.",
}
_STATEMENT_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class ParsedRule:
    """A formula as written, before its names are resolved. `weight` is None if none is given."""

    formula: Formula
    weight: float | None
    hard: bool
    source: Statement

    def __str__(self) -> str:
        return show(self.formula)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr")


def parse_domain(statement: Statement, listed: int) -> tuple[str, list[str]] | None:
    """Read `type = {A, "b c", 1,...,20}`; give None for any other kind of statement.

    `listed` counts the entities that the file has declared so far.
    """
    if not (match := _DOMAIN.fullmatch(statement.text)):
        if opened := re.match(rf"\s*{NAME}\s*=\s*\{{", statement.text):
            remedy = "End the declaration with '}'."
            raise statement.error("this list does not end.", remedy, opened.end() - 1)
        return None
    entities: list[str] = []
    at, end = match.start(2), match.start(2) + len(match[2].rstrip())
    while at < end:
        if not (member := _MEMBER.match(statement.text, at, end)):
            remedy = "Separate constants with commas, and quote those with spaces or marks."
            raise statement.error("this is not a constant.", remedy, at)
        if member[1] is None:
            entities.append(member[4] or unquote(member[3]))
        elif 0 <= int(member[2]) - int(member[1]) < limits.RANGE_ENTITIES - listed - len(entities):
            entities.extend(map(str, range(int(member[1]), int(member[2]) + 1)))
        else:
            remedy = f"Count upwards, over at most {limits.RANGE_ENTITIES:,} numbers in one file."
            raise statement.error("this range is backwards or too long.", remedy, member.start(1))
        at = member.end()
    return match[1], entities


def parse_rule(statement: Statement) -> ParsedRule:
    """Read `[weight] formula [.]`."""
    text, weight = statement.text.rstrip(), None
    if len(text) > _STATEMENT_CHARACTERS:
        cause = f"the rule is longer than {_STATEMENT_CHARACTERS:,} characters."
        raise statement.error(cause, "Split it into several rules.")
    if re.fullmatch(rf"\s*{NUMBER}", text):
        raise statement.error("this weight has no rule.", "Put both on one line.")
    if match := _WEIGHT.match(text):
        weight = float(match[1].replace("−", "-"))
        if not math.isfinite(weight) or abs(weight) > 1e30:
            remedy = "For a hard rule, leave the weight out and end with a full stop."
            raise statement.error("the weight is too large.", remedy, match.start(1))
        text = " " * match.end() + text[match.end() :]
    hard = text.endswith(".")
    if hard and weight is not None:
        cause = "the rule has a weight, and also the full stop of a hard rule."
        raise statement.error(cause, "Remove one of them.", len(text) - 1)
    text = text.removesuffix(".")
    if squared := re.search(r"\^\s*+2\s*+\Z", text):
        remedy = "Remove it: these rules are true or false, and have no hinge to square."
        raise statement.error("this is PSL's mark of a squared rule.", remedy, squared.start())
    try:
        tree = _parser().parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _syntax_error(statement, text, error) from None
    return ParsedRule(_formula(tree, statement, 0), weight, hard, statement)


def _syntax_error(
    statement: Statement, text: str, error: UnexpectedCharacters | UnexpectedToken
) -> InputError:
    if isinstance(error, UnexpectedCharacters):
        at, cause, wanted = error.pos_in_stream, f"unexpected '{error.char}'.", error.allowed
        if not error.char.isprintable():
            cause = f"unexpected invisible character U+{ord(error.char):04X}."
    elif error.token.type == "$END":
        at, cause, wanted = len(text.rstrip()), "the rule ends too soon.", error.accepts
    else:
        at, cause = error.token.start_pos, f"unexpected '{error.token[:40]}'."
        wanted = error.accepts
    choices = [words for terminal, words in _EXPECTED.items() if terminal in (wanted or ())]
    remedy = f"Expected {', or '.join(choices) or 'a formula'}."
    bare = re.sub(STRING, "", text)
    remedy = next((advice for sign, advice in _FOREIGN.items() if re.search(sign, bare)), remedy)
    if re.match(r"\s*[-+]?\d+,\d", text):
        remedy = "Write the weight with a decimal point."
    elif re.match(r"(?i)\s*(?:inf|infinity|hard)\b\s*[^\s(]", text):
        remedy = "For a hard rule, leave the weight out and end with a full stop."
    return statement.error(cause, remedy, at)


def _formula(tree: Tree[Token], statement: Statement, depth: int) -> Formula:
    if depth > limits.RECURSIVE_NESTING:
        cause = f"the formula is nested more than {limits.RECURSIVE_NESTING} levels deep."
        raise statement.error(cause, "Split it into several rules.")
    children: list[Any] = tree.children
    if tree.data == "atom":
        name, arguments, labels = children
        if arguments is None and labels is None and name.lower() in ("true", "false"):
            return TRUE if name.lower() == "true" else FALSE
        terms = [
            replace(_term(argument.children[0]), mark=str(argument.children[1] or ""))
            for argument in (arguments.children if arguments else ())
        ]
        label_set = tuple(map(_term, labels.children)) if labels else None
        return Atom(str(name), tuple(terms), label_set, at=name.start_pos)
    if tree.data == "equal":
        return Equal((_term(children[0]), _term(children[2])), children[1] in ("=", "=="))
    if tree.data == "quantified":
        variables = tuple(Term(str(v), True, at=v.start_pos) for v in children[1].children)
        body = _formula(children[2], statement, depth + 1)
        return Quantified(children[0].lower() in ("forall", "∀"), variables, body)
    parts = [_formula(child, statement, depth + 1) for child in children]
    return Connective(str(tree.data), tuple(parts))


def _term(tree: Any) -> Term:
    plus, token = tree.children
    quoted = token.type == "STRING"
    name = unquote(token) if quoted else str(token)
    return Term(name, plus=plus is not None, quoted=quoted, at=token.start_pos)
