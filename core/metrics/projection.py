"""A gold file's annotation, restated over the words of each of a system's sentences.

Words pair up as they do for the scores (see `alignment`), so the two files may differ in their
tokens and sentences. What cannot be restated, because a word has no partner, is kept as text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import itemgetter

from structkit.core.metrics.alignment import NO_HEAD, ROOT, Passage, aligned_passages
from structkit.core.metrics.labels import find_spans
from structkit.core.structures.phrase_tree import Bracket
from structkit.core.structures.sentence import ID, MISC, Sentence

_ENTITY_ITEM = re.compile(r"(?:^|\|)NER=([^|]*)", re.IGNORECASE)


@dataclass(slots=True)
class Projection:
    """What the gold says about one system sentence, whose words count from 0.

    `rows` has each word's gold row, or None if the gold has no such word. `heads` has each known
    gold head: as a word ID of this sentence or, where it is none of its words, as the head's form.
    `entities` are the gold entities that start and end where words of this sentence do, and
    `other_entities` the type and words of the rest. `lost_words` are runs of unpaired gold words.
    """

    rows: list[list[str] | None]
    heads: dict[int, int | str] = field(default_factory=dict)
    entities: list[Bracket] = field(default_factory=list)
    other_entities: list[tuple[str, list[str]]] = field(default_factory=list)
    lost_words: list[list[str]] = field(default_factory=list)


def entities_of(sentence: Sentence) -> list[Bracket]:
    """Return the entities that items such as `NER=B-PER` in MISC spell."""
    items = map(_ENTITY_ITEM.search, sentence.column(MISC))
    return find_spans([item[1] if item else "O" for item in items])


def project_gold(
    gold: Iterable[Sentence], system: Iterable[Sentence]
) -> Iterator[tuple[Sentence, Projection]]:
    """Yield the words of each system sentence, with what the gold says about them."""
    for expected, found, pairs in aligned_passages(gold, system):
        yield from _Projector(expected, found, dict(pairs)).project()


class _Projector:
    """Two passages of the same text. Words count from 0 across a passage's sentences."""

    def __init__(self, gold: Passage, system: Passage, partners: dict[int, int]) -> None:
        self._gold, self._system, self._partners = gold, system, partners
        self._sentences = _sentence_ranges(system)
        self._projections = [Projection([None] * len(words)) for words in self._sentences]

    def project(self) -> Iterator[tuple[Sentence, Projection]]:
        self._add_words()
        self._add_lost_words()
        self._add_entities()
        for words, projection in zip(self._sentences, self._projections, strict=True):
            yield Sentence(self._system.rows[words.start : words.stop]), projection

    def _sentence_of(self, word: int) -> int:
        """Return the number of the system sentence that has a gold word, or else its start."""
        if word in self._partners:
            return bisect_right(self._sentences, self._partners[word], key=itemgetter(0)) - 1
        character = self._gold.spans[word][0]
        return bisect_right(self._system.sentences, character, key=itemgetter(0)) - 1

    def _add_words(self) -> None:
        for word, partner in self._partners.items():
            number, head = self._sentence_of(word), self._gold.heads[word]
            words, projection = self._sentences[number], self._projections[number]
            place = partner - words.start
            projection.rows[place] = self._gold.rows[word]
            if head == ROOT:
                projection.heads[place] = 0
            elif self._partners.get(head, -1) in words:
                projection.heads[place] = self._partners[head] - words.start + 1
            elif head != NO_HEAD:
                projection.heads[place] = self._gold.forms[head]

    def _add_lost_words(self) -> None:
        def home_if_lost(word: int) -> int | None:
            return None if word in self._partners else self._sentence_of(word)

        for number, run in groupby(range(len(self._gold.rows)), home_if_lost):
            if number is not None:
                forms = [self._gold.forms[word] for word in run]
                self._projections[number].lost_words.append(forms)

    def _add_entities(self) -> None:
        firsts, lasts = self._same_edges(side=0), self._same_edges(side=1)
        for gold_words in _sentence_ranges(self._gold):
            for span_type, start, end in entities_of(
                Sentence(self._gold.rows[gold_words.start : gold_words.stop])
            ):
                number = self._sentence_of(gold_words[start])
                words, projection = self._sentences[number], self._projections[number]
                first, last = firsts.get(gold_words[start], -1), lasts.get(gold_words[end - 1], -1)
                if first in words and last in words:
                    projection.entities.append(
                        (span_type, first - words.start, last + 1 - words.start)
                    )
                else:
                    forms = self._gold.forms[gold_words[start] : gold_words[end - 1] + 1]
                    projection.other_entities.append((span_type, forms))

    def _same_edges(self, side: int) -> dict[int, int]:
        """Map gold words to the system words that start (side 0) or end (1) where they do.

        So an entity is right whether `New-York` is one word or three.
        """

        def edges(passage: Passage) -> dict[int, int]:
            words = (word for word, shared in enumerate(passage.multiword) if not shared)
            return {passage.spans[word][side]: word for word in words}

        found = edges(self._system)
        same = {word: found[edge] for edge, word in edges(self._gold).items() if edge in found}
        return same | self._partners


def _sentence_ranges(passage: Passage) -> list[range]:
    starts = [word for word, row in enumerate(passage.rows) if row[ID] == "1"]
    return [range(start, stop) for start, stop in pairwise([*starts, len(passage.rows)])]
