"""The splitter: lines -> chunks -> pieces -> tokens -> sentences of words.

A chunk is a stretch of text between white space. Rules propose the boundaries, linear models that
were learnt from a treebank correct them, and conventions settle the places that are certain.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.files import PathArg
from structkit.core.splitting.abbreviations import KnownWords, given_abbreviations
from structkit.core.splitting.characters import invisible_places, places_of_reading, plain_readings
from structkit.core.splitting.chunks import (
    cut_chunks,
    join_tokens,
    lengths_of,
    read_chunks,
    resized,
)
from structkit.core.splitting.conventions import Conventions, Marks
from structkit.core.splitting.layout import read_layout
from structkit.core.splitting.model import SplittingModel
from structkit.core.splitting.multiwords import Expansions, MultiwordFinder
from structkit.core.splitting.pieces import read_pieces
from structkit.core.splitting.recipes import EVEN_ODDS
from structkit.core.splitting.sentence_rules import ends_by_rule
from structkit.core.splitting.sentences import TokenBlock, gather_sentences
from structkit.core.splitting.stops import read_stops
from structkit.core.splitting.views import Items, flags_at, within_view_of
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import Flags, Indices, starts_of
from structkit.core.structures.running_text import Break, Document, Segments
from structkit.core.structures.sentence import Sentence

_CHARACTERS_PER_WORD = 5
_MARGIN = 48  # tokens: further than the rules and the three models see, one after another
_UNDECIDED, _DOCUMENT = int(Break.UNDECIDED), int(Break.DOCUMENT)  # numpy is slow with an enum


class Splitter:
    """Splits running text into sentences, tokens and words."""

    def __init__(self, model: SplittingModel, abbreviations: Set[str] = frozenset()) -> None:
        self._model = model
        self._conventions = Conventions(model.overruled)
        self._known = KnownWords(model.abbreviations, abbreviations, model.openers)
        self._multiwords = MultiwordFinder(model.multiwords)

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], text: Iterable[str] = ()) -> "Splitter":
        """Learn a treebank's conventions. With few sentences or no SpaceAfter, rules decide.

        `text` is lines of plain text, which are read once for their abbreviations.
        """
        return cls(SplittingModel.learn(sentences, text))

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the part of a model's manifest, and the arrays, that `from_stored` reads."""
        return self._model.stored()

    @classmethod
    def from_stored(
        cls, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "Splitter":
        return cls(SplittingModel.from_stored(manifest, arrays))

    def with_abbreviations(self, source: PathArg | Iterable[str]) -> "Splitter":
        """Return a splitter that also knows the user's abbreviations, from a file or a list."""
        return Splitter(self._model, given_abbreviations(source))

    def split(self, documents: Iterable[Document], batch_words: int = 2048) -> Iterator[Batch]:
        """Yield the documents' sentences in batches of about so many words, with their tokens.

        Words are in composed Unicode (NFC), as CoNLL-U requires. A sentence that reaches the limit
        on length is cut there. No document has any effect on another.
        """
        lines = chain.from_iterable(map(read_layout, documents))
        blocks = read_chunks(lines, batch_words * _CHARACTERS_PER_WORD)
        return gather_sentences(self._read_tokens(blocks))

    def _read_tokens(self, blocks: Iterator[Segments]) -> Iterator[tuple[TokenBlock, bool]]:
        """Yield the tokens of blocks of chunks, and whether they are the last.

        The blocks are read with a margin on each side, so that their edges change nothing.
        """
        chunks, done = next(blocks, None), 0  # the tokens of the first `done` chunks are out
        if chunks is None:
            return
        for following in blocks:
            block, owners = self._tokens_of(chunks)
            ready = int(owners[max(len(owners) - _MARGIN, 0)])
            if ready > done:
                start, stop = owners.searchsorted([done, ready]).tolist()
                yield block.part(start, stop), False
                kept = int(owners[max(stop - _MARGIN, 0)])
                chunks, done = chunks[kept:], ready - kept
            chunks = Segments.concatenate([chunks, following])
        block, owners = self._tokens_of(chunks)
        yield block.part(int(owners.searchsorted(done)), len(owners)), True

    def _tokens_of(self, chunks: Segments) -> tuple[TokenBlock, Indices]:
        """Return the tokens, with their breaks decided, and the chunk that each starts in."""
        documents = (chunks.breaks == _DOCUMENT).cumsum()
        texts = chunks.texts.tolist()
        readings = plain_readings(texts)
        is_plain = readings is texts
        tokens, owners, marks = self._cut(chunks, texts, readings, documents)

        texts = tokens.texts.tolist()
        readings = texts if is_plain else plain_readings(texts)
        unruled = np.zeros(len(texts), bool)  # each model fills in its rules' answers
        items = Items(readings, tokens.spaced, unruled, marks, documents[owners])
        find_ends = self._sentence_ends if is_plain else self._visible_ends
        ends = find_ends(items, tokens.breaks)
        breaks = tokens.breaks[1:]
        np.copyto(breaks, ends[:-1], where=breaks == _UNDECIDED)
        return TokenBlock(tokens, self._words_of(texts, items)), owners

    def _cut(
        self, chunks: Segments, texts: list[str], readings: list[str], documents: Indices
    ) -> tuple[Segments, Indices, Marks]:
        """Return the tokens, the chunk of each, and the convention for a sentence end after it."""
        pieces, counts = read_pieces(readings, chunks.spaced, documents)
        firsts = starts_of(counts)
        opens = np.zeros(len(pieces.texts), bool)
        opens[firsts] = chunks.breaks > 0
        marks = read_stops(pieces, opens, self._known)

        ends, inside = pieces.spaced.copy(), ~pieces.spaced
        scores = self._model.token.scores(pieces, inside)
        ends[inside] = self._conventions.decide(scores, pieces.marks[inside])
        lasts = firsts + counts - 1
        goes_on, ends[lasts] = ~ends[lasts], True

        owners = np.arange(len(chunks)).repeat(counts)[ends]
        sizes = lengths_of(pieces.texts).cumsum()[ends]
        sizes[1:] -= sizes[:-1]
        if readings is not texts:
            sizes = resized(owners, sizes, readings, texts, places_of_reading)
        tokens, marks = cut_chunks(chunks, owners, sizes), marks[ends]
        if not goes_on.any():
            return tokens, owners, marks

        # A wrapped line cut these words in two. A word that fills a whole chunk goes no further.
        n_tokens = np.bincount(owners)
        goes_on &= (n_tokens > 1) & chunks.gaps.astype(bool)
        is_first_half = np.zeros(len(owners), bool)
        is_first_half[n_tokens.cumsum()[:-1] - 1] = goes_on[:-1]
        kept = ~np.roll(is_first_half, 1)
        return join_tokens(tokens, is_first_half), owners[kept], marks[~is_first_half]

    def _sentence_ends(self, items: Items, breaks: Indices) -> Flags:
        by_rule = ends_by_rule(items.texts, items.spaced, items.documents, self._model.openers)
        items = Items(items.texts, items.spaced, by_rule, items.marks, items.documents)
        scores = self._model.sentence.scores(items)
        if self._model.line_tokens:
            # Such a model is eager to cut, which would spoil text that has a sentence on each line.
            lines = (breaks > Break.NONE).cumsum()
            scores[np.bincount(lines)[lines] <= self._model.line_tokens] -= EVEN_ODDS
        return self._conventions.decide(scores, items.marks)

    def _visible_ends(self, items: Items, breaks: Indices) -> Flags:
        """Find the sentence ends as if an invisible token were part of the one before it."""
        invisible = flags_at(invisible_places(items.texts), len(items.texts))
        is_skipped = np.zeros(len(invisible), bool)
        is_skipped[1:] = invisible[1:] & ~invisible[:-1] & (np.diff(items.documents) == 0)
        firsts = np.flatnonzero(~is_skipped)
        lasts = np.append(firsts[1:], len(invisible)) - 1
        visible = Items(
            [items.texts[first] for first in firsts.tolist()],
            items.spaced[lasts],
            items.by_rule[firsts],
            items.marks[firsts],
            items.documents[firsts],
        )
        ends = np.zeros(len(invisible), bool)
        ends[lasts] = self._sentence_ends(visible, breaks[firsts])
        return ends

    def _words_of(self, tokens: list[str], items: Items) -> Expansions:
        """Return the words of each token that holds several."""
        usual, ambiguous = self._multiwords.find(tokens)
        if not ambiguous:
            return usual
        items = replace(items, by_rule=flags_at(usual, len(tokens)))
        asked = flags_at(ambiguous, len(tokens))
        in_view = within_view_of(asked)
        scores = self._model.ambiguity.scores(items[in_view], asked[in_view])
        words = usual | ambiguous
        for place in compress(ambiguous, scores <= 0):
            del words[place]
        return dict(sorted(words.items()))
