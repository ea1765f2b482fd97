"""Accuracy and confusion, type by type."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from structkit.core.structures.typed_graph import Label, TypedGraph

Pairs: TypeAlias = Counter[tuple[str, str, str | None]]
"""How often each (type, gold label, predicted label) occurs. Unsolved graphs predict None."""


def compare(graph: TypedGraph, predicted: Mapping[str, Sequence[Label]] | None) -> Pairs:
    """Count a graph's labelled nodes."""
    return Counter(
        (kind, str(gold), None if predicted is None else str(predicted[kind][node]))
        for kind, nodes in graph.nodes.items()
        for node, gold in enumerate(nodes.labels or ())
        if gold is not None
    )


def accuracy(pairs: Pairs) -> float:
    return sum(n for (_, gold, found), n in pairs.items() if gold == found) / max(pairs.total(), 1)


def accuracy_by_type(pairs: Pairs) -> dict[str, float]:
    by_type: defaultdict[str, Pairs] = defaultdict(Counter)
    for key, count in pairs.items():
        by_type[key[0]][key] = count
    return {kind: accuracy(own) for kind, own in by_type.items()}


def confusion(pairs: Pairs) -> dict[str, dict[str, dict[str, int]]]:
    """Give `[type][gold label][predicted label]`, with the same labels in order on both sides."""
    names: defaultdict[str, set[str | None]] = defaultdict(set)
    for kind, gold, found in pairs:
        names[kind] |= {gold, found}
    tables = {}
    for kind, seen in names.items():
        labels = sorted(
            (n for n in seen if n is not None), key=lambda n: (n.isdecimal() and len(n), n)
        )
        columns = {label: label for label in labels} | (
            {"(unsolved)": None} if None in seen else {}
        )
        tables[kind] = {
            gold: {title: pairs[kind, gold, found] for title, found in columns.items()}
            for gold in labels
        }
    return tables
