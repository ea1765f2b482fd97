"""Hard rules about neighbours, as tables that are worked out once and never grounded.

    forall x, y: next(x, y) & word(y)@(I) -> word(x)@(B, I).

This rule holds for any two nodes without a `next` edge. Along one, it depends on their two labels
alone. So it forbids the same cells in the table of every such edge.
"""

from collections.abc import Collection, Mapping

import numpy as np

from structkit.core.logic.connectives import connective_truth
from structkit.core.logic.formulas import Atom, Connective, Formula, walk
from structkit.core.logic.rules import Rule
from structkit.core.structures.factor_graph import Flags


def edge_table(rule: Rule, edges: Collection[str]) -> tuple[str, Flags] | None:
    """Return the name of a rule's edges and `allowed[source label, target label]` along them.

    Return None for any other kind of rule. `edges` names the edge sets that have tables.
    """
    labels = {name: each.labels for name, each in rule.predicates.items() if each.labels}
    parts = list(walk(rule.body))
    atoms = [part for part in parts if isinstance(part, Atom)]
    links = [atom for atom in atoms if atom.predicate not in labels]

    # The rule must be hard, and speak only of the two ends of one kind of edge.
    if rule.weight is not None or not all(isinstance(part, Atom | Connective) for part in parts):
        return None
    if len({(link.predicate, link.terms) for link in links}) != 1:
        return None
    ends = links[0].terms
    if len(ends) != 2 or ends[0] == ends[1] or set(ends) != set(rule.variables):
        return None
    if links[0].predicate not in edges or any(end.type not in labels for end in ends):
        return None

    truths: dict[Atom, Flags] = {}
    for atom in atoms:
        if atom.predicate in labels:
            node, *label_terms = atom.terms
            named = atom.labels or label_terms
            known = labels[atom.predicate]
            if node not in ends or any(term.variable or term.name not in known for term in named):
                return None
            holds = np.isin(known, [term.name for term in named])
            truths[atom] = holds[:, None] if node == ends[0] else holds[None, :]

    if not _evaluate(rule.body, truths, linked=False).all():  # it also binds unlinked nodes
        return None
    shape = len(labels[ends[0].type]), len(labels[ends[1].type])
    return links[0].predicate, np.broadcast_to(_evaluate(rule.body, truths, linked=True), shape)


def _evaluate(formula: Formula, truths: Mapping[Atom, Flags], linked: bool) -> Flags:
    """Return a formula's truth for each pair of labels. `linked` is that of the edge's atom."""
    if isinstance(formula, Atom):
        truth = truths.get(formula, np.array(linked))
        return truth if formula.positive else ~truth
    assert isinstance(formula, Connective)
    parts = [_evaluate(part, truths, linked) for part in formula.parts]
    return connective_truth(formula.operator, parts)
