"""Accuracy and confusion, type by type."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from structkit.core.metrics.labels import summarize_labels
from structkit.core.structures.typed_graph import Label, TypedGraph

Pairs: TypeAlias = Counter[tuple[str, str, str | None]]
"""How often each (type, gold label, predicted label) occurs. Unsolved graphs predict None."""


@dataclass(frozen=True, slots=True)
class GoldScores:
    """Each node type's `accuracy`, from 0 to 1, and where labels mark spans, their percentages."""

    accuracy: dict[str, float]
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    confusion: dict[str, dict[str, dict[str, int]]] | None = None


def gold_scores(pairs: Pairs, spans: Counter[str], with_confusion: bool) -> GoldScores | None:
    """Return the scores, or None if no node has a gold label. `spans` come from `span_totals`."""
    if not pairs:
        return None
    of_spans = summarize_labels(spans)
    return GoldScores(
        accuracy=accuracy_by_type(pairs),
        precision=of_spans.get("precision"),
        recall=of_spans.get("recall"),
        f1=of_spans.get("f1"),
        confusion=confusion(pairs) if with_confusion else None,
    )


def compare(graph: TypedGraph, predicted: Mapping[str, Sequence[Label]] | None) -> Pairs:
    """Return the counts of gold and predicted labels over a graph's labelled nodes."""
    return Counter(
        (node_type, str(gold), None if predicted is None else str(predicted[node_type][node]))
        for node_type, nodes in graph.nodes.items()
        for node, gold in enumerate(nodes.labels or ())
        if gold is not None
    )


def accuracy(pairs: Pairs) -> float:
    """Return the share of nodes that got their gold label, from 0 to 1."""
    right = sum(count for (_, gold, found), count in pairs.items() if gold == found)
    return right / max(pairs.total(), 1)


def accuracy_by_type(pairs: Pairs) -> dict[str, float]:
    """Return the `accuracy` of each node type."""
    by_type: defaultdict[str, Pairs] = defaultdict(Counter)
    for key, count in pairs.items():
        by_type[key[0]][key] = count
    return {node_type: accuracy(counts) for node_type, counts in by_type.items()}


def confusion(pairs: Pairs) -> dict[str, dict[str, dict[str, int]]]:
    """Return the counts `[type][gold label][predicted label]`. Both sides have all labels."""
    names: defaultdict[str, set[str | None]] = defaultdict(set)
    for node_type, gold, found in pairs:
        names[node_type] |= {gold, found}
    tables = {}
    for node_type, seen in names.items():
        labels = sorted((name for name in seen if name is not None), key=_numbers_in_order)
        columns: dict[str, str | None] = {label: label for label in labels}
        if None in seen:
            columns["(unsolved)"] = None
        tables[node_type] = {
            gold: {title: pairs[node_type, gold, found] for title, found in columns.items()}
            for gold in labels
        }
    return tables


def _numbers_in_order(label: str) -> tuple[int, str]:
    """Sort names first, and then numbers, with 9 before 10."""
    return (len(label) if label.isdecimal() else 0), label
