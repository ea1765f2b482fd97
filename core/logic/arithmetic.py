"""Arithmetic in rules: `Lit(t+1)` and `i < j`, over entities whose names are numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from structkit.core.logic.formulas import (
    Atom,
    Connective,
    Equal,
    Formula,
    Quantified,
    Term,
    terms_of,
)
from structkit.core.structures.factor_graph import Flags, Floats, Indices


def without_shifts(formula: Formula) -> tuple[Formula, tuple[Equal, ...]]:
    """Return the formula with a new variable for each shifted argument, and the outer links.

    `Lit(t+1)` becomes `Lit(u)` with the link `u = t+1`. A grounding counts only where its links
    hold, so the last t has none. The links of an inner quantifier's variables go inside it.
    """
    if not any(term.shift for term in terms_of(formula)):
        return formula, ()
    links: dict[Term, Equal] = {}
    return _link(formula, links), tuple(links.values())


def _link(formula: Formula, links: dict[Term, Equal]) -> Formula:
    if isinstance(formula, Connective):
        return Connective(formula.operator, tuple([_link(part, links) for part in formula.parts]))
    if isinstance(formula, Quantified):
        body = _link(formula.body, links)
        inner_links = [
            links.pop(term) for term in list(links) if term.unshifted in formula.variables
        ]
        if inner_links:
            operator = "implies" if formula.universal else "and"
            body = Connective(operator, (Connective("and", tuple(inner_links)), body))
        variables = (*formula.variables, *(link.terms[0] for link in inner_links))
        return replace(formula, variables=variables, body=body)
    if not isinstance(formula, Atom):
        return formula
    for term in formula.terms:
        if term.shift:
            name = f"{term.name}'{'plus' if term.shift > 0 else 'minus'}{abs(term.shift)}"
            links[term] = Equal((Term(name, True, term.type), term))
    terms = [links[term].terms[0] if term.shift else term for term in formula.terms]
    return replace(formula, terms=tuple(terms))


def numbers_of(domain: Mapping[str, int], size: int) -> Floats:
    """Return the number that each entity stands for; its position, where none are listed."""
    return np.array(list(domain), float) if domain else np.arange(size, dtype=float)


def compare(comparison: Equal, numbers: Floats, entities: Sequence[Indices]) -> Flags:
    """Return where a numeric comparison holds, sign aside, given its variables' entities."""
    columns = iter(entities)
    left, right = (
        (numbers[next(columns)] if term.variable else np.float64(term.name)) + term.shift
        for term in comparison.terms
    )
    return np.asarray(left < right if comparison.ordered else left == right)


def entities_at(numbers: Floats, wanted: Floats) -> Indices:
    """Return for each wanted number the entity that stands for it, or else some other entity."""
    order = np.argsort(numbers)
    return order.take(np.searchsorted(numbers[order], wanted), mode="clip")
