"""Many sentences at once, as flat arrays over all their words.

The sentences "Owls hoot" and "Mice hide well" are five words with `lengths` [2, 3]. Their
dependency trees are five heads, [2, 0, 2, 0, 2], each counted within its own sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np

from structkit.core.structures.columns import (
    Column,
    Indices,
    Strings,
    indices,
    objects,
    runs,
    starts_of,
)
from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree
from structkit.core.structures.running_text import Break, Document, Segments, written_offsets
from structkit.core.structures.sentence import LabelledSentence, Sentence


@dataclass(frozen=True, slots=True)
class Tokens:
    """The running text that a batch was split from: its tokens, and how many words each holds."""

    segments: Segments
    sizes: Indices

    def sentence_starts(self) -> Indices:
        """Return the first token of each sentence."""
        return np.flatnonzero(self.segments.breaks > Break.NONE)

    def ends(self) -> Indices:
        """Return the place in its document that follows each token."""
        return self.segments.starts + indices(map(len, self.segments.written.tolist()))

    def sentence_texts(self, texts: Strings, gaps: list[str]) -> list[str]:
        """Join each sentence's tokens, given a text for each and the gap after it."""
        pieces = [""] * (2 * len(texts))
        pieces[::2], pieces[1::2] = texts.tolist(), gaps
        counts = np.diff(self.sentence_starts(), append=len(texts))
        return ["".join(parts[:-1]) for parts in runs(pieces, 2 * counts)]

    def word_offsets(self, words: Column) -> list[tuple[int, int]]:
        """Return each word's start and end. Words that do not spell their token share its range."""
        segments, firsts = self.segments, starts_of(self.sizes)
        starts, ends = segments.starts.repeat(self.sizes), self.ends().repeat(self.sizes)
        for token in np.flatnonzero(self.sizes > 1).tolist():
            span = slice(firsts[token], firsts[token] + self.sizes[token])
            pieces = words[span].tolist()
            if "".join(pieces) == segments.texts[token]:
                places = written_offsets(segments.written[token])
                cuts = [places[end] for end in accumulate(map(len, pieces), initial=0)]
                starts[span], ends[span] = starts[span] + cuts[:-1], starts[span] + cuts[1:]
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


@dataclass(frozen=True, slots=True)
class Batch:
    """Sentences as they were read: their words, and the `columns` that came with them.

    Running text also has its `tokens`, a CoNLL file its `rows` and a label file its `label_rows`,
    so that an annotation can be written back in their terms. `lines` has the line on which each
    sentence starts, and `first_number` counts the first sentence within its input, from 1.
    Sentences that came already split all belong to one `document`, which this batch may be the
    one to open.
    """

    words: Column
    lengths: Indices
    lines: Indices
    columns: dict[str, Column] = field(default_factory=dict)
    tokens: Tokens | None = None
    rows: list[Sentence] | None = None
    first_number: int = 1
    document: Document | None = None
    opens_document: bool = False
    label_rows: list[LabelledSentence] | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> "Batch":
        """Make a batch of sentences that are lists of words."""
        words = Column.of(list(chain.from_iterable(sentences)))
        return cls(words, indices(map(len, sentences)), np.arange(1, len(sentences) + 1))

    def __len__(self) -> int:
        return len(self.lengths)

    def part(self, start: int, stop: int) -> "Batch":
        """Return the sentences from `start` to before `stop`."""
        words = slice(int(self.lengths[:start].sum()), int(self.lengths[:stop].sum()))
        tokens = self.tokens
        if tokens is not None:
            covering = slice(*np.searchsorted(starts_of(tokens.sizes), [words.start, words.stop]))
            tokens = Tokens(tokens.segments[covering], tokens.sizes[covering])
        return Batch(
            Column.of(self.words[words].tolist()),
            self.lengths[start:stop],
            self.lines[start:stop],
            {name: column[words] for name, column in self.columns.items()},
            tokens,
            None if self.rows is None else self.rows[start:stop],
            self.first_number + start,
            self.document,
            self.opens_document and start == 0,
            None if self.label_rows is None else self.label_rows[start:stop],
        )

    def documents(self) -> list[Document | None]:
        """Return the document of each sentence."""
        if self.tokens is None:
            return [self.document] * len(self)
        return list(self.tokens.segments.documents[self.tokens.sentence_starts()])


@dataclass(frozen=True, slots=True)
class Arcs:
    """The dependency trees of a batch: a tag, a head and a relation for each word."""

    tags: Column
    heads: Indices
    relations: Column

    @classmethod
    def of(cls, trees: Sequence[DependencyTree], tags: Column) -> "Arcs":
        """Return the arcs of some trees, one tree after another."""
        heads = indices(chain.from_iterable(tree.heads for tree in trees))
        return cls(tags, heads, Column.of([name for tree in trees for name in tree.relations]))

    def trees(self, words: list[list[str]], lengths: Indices) -> list[DependencyTree]:
        """Return a tree for each sentence, given the sentences' words and lengths."""
        tags = runs(self.tags.tolist(), lengths)
        heads = runs(self.heads.tolist(), lengths)
        relations = runs(self.relations.tolist(), lengths)
        return list(map(DependencyTree, words, tags, heads, relations))


@dataclass(frozen=True, slots=True)
class Phrases:
    """The phrase trees of a batch: a tag for each word, and all brackets in opening order.

    `starts` and `ends` count the words of the whole batch.
    """

    tags: Column
    labels: Column
    starts: Indices
    ends: Indices

    @classmethod
    def of(cls, trees: Sequence[PhraseTree], tags: Column) -> "Phrases":
        """Return the brackets of some trees, one tree after another."""
        firsts = starts_of(indices(len(tree.words) for tree in trees))
        shifts = firsts.repeat([len(tree.brackets) for tree in trees])
        brackets = [bracket for tree in trees for bracket in tree.brackets]
        starts = indices(start for _, start, _ in brackets) + shifts
        ends = indices(end for _, _, end in brackets) + shifts
        return cls(tags, Column.of([label for label, _, _ in brackets]), starts, ends)

    def counts(self, lengths: Indices) -> Indices:
        """Return the number of brackets in each sentence."""
        ends = np.searchsorted(self.starts, lengths.cumsum())
        return ends - np.searchsorted(self.starts, starts_of(lengths))

    def wrapped(self, label: str, lengths: Indices) -> "Phrases":
        """Put a bracket with this label around each sentence whose first bracket has another."""
        counts = self.counts(lengths)
        firsts, has_brackets = starts_of(counts), counts > 0
        lacks = np.ones(len(lengths), bool)
        lacks[has_brackets] = self.labels[firsts[has_brackets]].strings() != label
        values = self.labels.values.tolist()
        numbers = np.concatenate([np.full(lacks.sum(), len(values)), self.labels.numbers])
        starts = np.concatenate([starts_of(lengths)[lacks], self.starts])
        ends = np.concatenate([lengths.cumsum()[lacks], self.ends])
        order = starts.argsort(kind="stable")
        labels = Column(objects([*values, label]), numbers[order])
        return Phrases(self.tags, labels, starts[order], ends[order])

    def trees(self, words: list[list[str]], lengths: Indices) -> list[PhraseTree]:
        """Return a tree for each sentence, given the sentences' words and lengths."""
        counts = self.counts(lengths)
        shifts = starts_of(lengths).repeat(counts)
        starts, ends = (self.starts - shifts).tolist(), (self.ends - shifts).tolist()
        brackets = runs(list(zip(self.labels.tolist(), starts, ends, strict=True)), counts)
        return list(map(PhraseTree, words, runs(self.tags.tolist(), lengths), brackets))
