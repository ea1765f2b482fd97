"""What all scores share: counts per sentence, their totals, and errors by label."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeAlias, TypeVar

from structkit.core.base.errors import StructkitError
from structkit.core.structures.phrase_tree import Bracket

Item = TypeVar("Item")
Counts: TypeAlias = dict[str, int]
"""One sentence's counts. They add up, and every score is a function of the totals."""
Scores: TypeAlias = dict[str, Any]


class MismatchError(StructkitError, ValueError):
    """The two sides are not about the same text. Lines are given where the data knows them."""

    def __init__(
        self, cause: str, gold_line: int | None = None, system_line: int | None = None
    ) -> None:
        super().__init__(cause, gold_line, system_line)
        self.cause, self.gold_line, self.system_line = cause, gold_line, system_line

    def __str__(self) -> str:
        return self.cause


def paired(gold: Iterable[Item], system: Iterable[Item]) -> Iterator[tuple[int, Item, Item]]:
    """Yield each sentence's number, from 1, with both its versions."""
    for number, (expected, found) in enumerate(zip_longest(gold, system), 1):
        if expected is None or found is None:
            raise ended_early(number - 1, gold_ended=expected is None)
        yield number, expected, found


def ended_early(sentences: int, gold_ended: bool) -> MismatchError:
    short, long = ("gold", "system") if gold_ended else ("system", "gold")
    count = f"{sentences:,} sentence{'' if sentences == 1 else 's'}"
    return MismatchError(f"the {short} file ends after {count}, but the {long} file goes on.")


def first_difference(number: int, gold: list[str], system: list[str]) -> tuple[int, str]:
    """Give the first word, from 1, at which two versions of a sentence differ, and how."""
    for word, (expected, found) in enumerate(zip(gold, system, strict=False), 1):
        if expected != found:
            place = f"word {word} of sentence {number}"
            return word, f"{place} is {found[:40]!r}, but the gold word is {expected[:40]!r}."
    cause = f"sentence {number} has {len(system)} words, but the gold one has {len(gold)}."
    return min(len(gold), len(system)), cause


def total(sentences: Iterable[Counts]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for counts in sentences:
        totals.update(counts)
    return totals


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def precision_recall_f1(correct: int, gold: int, system: int) -> Scores:
    return {
        "precision": percent(correct, system),
        "recall": percent(correct, gold),
        "f1": percent(2 * correct, gold + system),
    }


@dataclass(slots=True)
class Breakdown:
    """Collects, for each label, how often it is in the gold, predicted, and right.

    `confusions` counts (gold, predicted) labels on items that are otherwise the same.
    """

    gold: Counter[str] = field(default_factory=Counter)
    system: Counter[str] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add_brackets(self, gold: list[Bracket], system: list[Bracket]) -> None:
        expected, found = Counter(gold), Counter(system)
        self.gold.update(label for label, _, _ in gold)
        self.system.update(label for label, _, _ in system)
        self.correct.update(label for label, _, _ in (expected & found).elements())
        spurious = {(start, end): label for label, start, end in found - expected}
        self.confusions.update(
            (label, spurious[start, end])
            for label, start, end in expected - found
            if (start, end) in spurious
        )

    def rows(self) -> dict[str, Scores]:
        """Give each label's scores and its commonest substitute; most errors first."""
        substitutes = {a: b for (a, b), _ in reversed(self.confusions.most_common())}
        rows = {}
        for label in sorted(self.gold.keys() | self.system.keys()):
            correct, gold, system = self.correct[label], self.gold[label], self.system[label]
            rows[label] = {
                "gold": gold,
                "system": system,
                "correct": correct,
                **precision_recall_f1(correct, gold, system),
                "errors": gold + system - 2 * correct,
                "confused_with": substitutes.get(label),
            }
        return dict(sorted(rows.items(), key=lambda row: -row[1]["errors"]))
