"""Scores for one label per word: accuracy, and span F1 where the labels mark spans."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from structkit.core.metrics.tally import (
    Breakdown,
    Counts,
    Metrics,
    MismatchError,
    paired,
    percent,
    precision_recall_f1,
    total,
)
from structkit.core.structures.phrase_tree import Bracket
from structkit.core.structures.span_labels import split_span_label

_OPENING, _CLOSING = "BSU", "ELSU"


def label_scores(gold: Iterable[Sequence[str]], system: Iterable[Sequence[str]]) -> Metrics:
    """Return `accuracy`; for BIO, BIOES, BILOU or BMES gold labels, also the scores of spans."""
    return summarize_labels(total(label_counts(gold, system)))


def summarize_labels(totals: Counter[str]) -> Metrics:
    """Return what `label_scores` does, from the summed counts of the sentences."""
    scores: Metrics = {"accuracy": percent(totals["right_words"], totals["words"])}
    if totals["words"] and totals["span_labels"] == totals["words"]:
        spans = {key: totals[key] for key in ("matched", "gold", "system")}
        scores |= precision_recall_f1(*spans.values()) | spans
    return scores | {key: totals[key] for key in ("right_words", "words", "sentences")}


def label_counts(
    gold: Iterable[Sequence[str]],
    system: Iterable[Sequence[str]],
    by_label: Breakdown | None = None,
    by_span_type: Breakdown | None = None,
) -> Iterator[Counts]:
    """Yield each sentence's counts."""
    for number, expected, found in paired(gold, system):
        if len(expected) != len(found):
            raise MismatchError(
                f"sentence {number} has {len(found)} labels, but the gold one has {len(expected)}."
            )
        pairs = list(zip(expected, found, strict=True))
        wanted, written = set(find_spans(expected)), set(find_spans(found))
        if by_label is not None:
            by_label.gold.update(expected)
            by_label.system.update(found)
            by_label.correct.update(a for a, b in pairs if a == b)
            by_label.confusions.update((a, b) for a, b in pairs if a != b)
        if by_span_type is not None:
            by_span_type.add_brackets(sorted(wanted), sorted(written))
        yield {
            "sentences": 1,
            "words": len(pairs),
            "right_words": sum(a == b for a, b in pairs),
            "span_labels": sum(split_span_label(label) is not None for label in expected),
            "matched": len(wanted & written),
            "gold": len(wanted),
            "system": len(written),
        }


def find_spans(labels: Sequence[str]) -> list[Bracket]:
    """Return each span's type, first word and end. As in conlleval, a stray `I-` opens a span.

    >>> find_spans(["B-PER", "I-PER", "O", "I-LOC", "S-LOC"])
    [('PER', 0, 2), ('LOC', 3, 4), ('LOC', 4, 5)]
    """
    spans: list[Bracket] = []
    open_type = None
    for word, label in enumerate(labels):
        position, span_type = split_span_label(label) or ("O", "")
        if position == "O":
            open_type = None
            continue
        if position in _OPENING or span_type != open_type:
            spans.append((span_type, word, word + 1))
        else:
            spans[-1] = (span_type, spans[-1][1], word + 1)
        open_type = None if position in _CLOSING else span_type
    return spans
