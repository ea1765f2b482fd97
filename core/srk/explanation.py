"""Explaining a score by the words that a pair changes.

A score is a sum with one term for each feature that the pair has. There are thousands, and few mean
anything alone. So the pair is cut into its changes, such as `man → woman` and `∅ → not`, and each
term is shared equally among the deleted and inserted words that it names. A rule that names none
counts for the word order if its wildcards cross, and otherwise for what the sentences share.

In a change, a word that starts with one of `∅ → \\ " = + - @` gets a backslash, and `␣` is a space.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from structkit.core.srk.config import KernelConfig
from structkit.core.srk.corpus import PairCorpus, tokenize


@dataclass(frozen=True, slots=True)
class Terms:
    """Some of a pair's features, as in `families.py`, with each one's share of the score."""

    features: NDArray[np.int32]  # (terms, width)
    weights: NDArray[np.float64]  # (terms,)
    are_rules: bool = True


@dataclass(frozen=True, slots=True)
class Change:
    """Words that a pair replaces, and their share of its score. No words stand for word order."""

    source: tuple[str, ...]
    target: tuple[str, ...]
    weight: float

    def __str__(self) -> str:
        if not self.source and not self.target:
            return "(word order)"
        sides = (" ".join(map(_spell, words)) or "∅" for words in (self.source, self.target))
        return " → ".join(sides)


def _spell(word: str) -> str:
    """Keep a word apart from the notation, and from what starts a formula or a quoted cell."""
    visible = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", "␣", word)
    return f"\\{visible}" if re.match(r'$|[∅→\\"=+@-]', word) else visible


def weigh_changes(
    corpus: PairCorpus, index: int, terms: Iterable[Terms], config: KernelConfig
) -> list[Change]:
    """Return the changes of one pair that have any weight, the heaviest first."""
    source, target = corpus.sentence(2 * index), corpus.sentence(2 * index + 1)
    deleted, inserted = Counter(source) - Counter(target), Counter(target) - Counter(source)
    copies = deleted + inserted
    by_word, for_order = _share_among_words(terms, sorted(copies))
    pair = corpus.pairs[index]
    source_words, target_words = tokenize(pair.source, config), tokenize(pair.target, config)

    changes = [Change((), (), for_order)]
    for opcode, *ends in SequenceMatcher(None, source, target).get_opcodes():
        if opcode == "equal":
            continue
        old = _take_changed(source, range(ends[0], ends[1]), deleted)
        new = _take_changed(target, range(ends[2], ends[3]), inserted)
        words = [source[i] for i in old] + [target[j] for j in new]
        weight = sum(by_word[word] / copies[word] for word in words)
        changes.append(Change(_span(source_words, old), _span(target_words, new), weight))
    return sorted((change for change in changes if change.weight), key=lambda c: -abs(c.weight))


def _share_among_words(
    terms: Iterable[Terms], changed: list[int]
) -> tuple[dict[int, float], float]:
    """Return the weight that falls to each of the sorted `changed` words, and to word order."""
    totals, for_order = np.zeros(len(changed)), 0.0
    for group in terms:
        is_changed = np.isin(group.features, changed)
        n_named = is_changed.sum(axis=1)
        shares = np.repeat(group.weights / np.maximum(n_named, 1), n_named)
        np.add.at(totals, np.searchsorted(changed, group.features[is_changed]), shares)
        if group.are_rules:
            for_order += float(group.weights[(n_named == 0) & _crosses(group.features)].sum())
    return dict(zip(changed, totals.tolist(), strict=True)), for_order


def _crosses(rules: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Tell for each rule whether some wildcard aligns to the left of an earlier one."""
    patterns = rules[:, : rules.shape[1] // 2]
    aligned_to = np.where(patterns < 0, -patterns, 0)
    rightmost = np.maximum.accumulate(aligned_to, axis=1)
    return np.asarray(((patterns < 0) & (aligned_to < rightmost)).any(axis=1))


def _take_changed(sentence: list[int], positions: range, surplus: Counter[int]) -> list[int]:
    """Return the positions whose word is still in `surplus`, and take those copies out of it."""
    taken = []
    for position in positions:
        if surplus[sentence[position]] > 0:
            surplus[sentence[position]] -= 1
            taken.append(position)
    return taken


def _span(words: Sequence[str], positions: list[int]) -> tuple[str, ...]:
    return tuple(words[positions[0] : positions[-1] + 1]) if positions else ()
