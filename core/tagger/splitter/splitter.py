"""The splitter: lines -> chunks -> pieces -> tokens -> sentences of words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.base import limits
from structkit.core.structures.sentence import Sentence
from structkit.core.tagger.splitter.boundaries import REACH, BoundaryModel
from structkit.core.tagger.splitter.layout import PARAGRAPH, SENTENCE, UNDECIDED, Chunk, read_chunks
from structkit.core.tagger.splitter.multiwords import Multiwords
from structkit.core.tagger.splitter.rules import read_pieces, with_sentence_ends
from structkit.core.tagger.splitter.treebank import RunningText

_TOKEN_TEMPLATES = (
    *("c0 c1", "c0 c1 r0", "l0 c1", "c0 l1", "l0 l1", "w0 c1", "s0 s1", "e0 c1 g1"),
    *("c0 c1 g1 c2", "s0 c1 g1 s2", "g-1 s0 c1 g1 c2", "l0 c1 g1 c2", "c0 c1 g1 l2"),
    *("c-1 g-1 c0 c1", "s-1 g-1 c0 s1", "s-1 g-1 c0 s1 g1", "l-1 g-1 c0 c1", "l-1 g-1 l0 l1"),
    *("l0 l1 g1 l2", "c-2 g-2 c-1 g-1 c0 c1", "c-1 g-1 c0 c1 g1 c2", "c0 c1 g1 c2 g2 c3"),
)
_SENTENCE_TEMPLATES = (
    *("g0 r0", "l0 g0", "g0 w1", "c0 g0 c1", "s0 g0 s1", "l0 g0 c1", "c0 g0 w1", "e0 g0 c1"),
    *("c-1 g-1 c0 g0 c1", "l-1 c0 g0 c1", "s-1 c0 g0 c1", "c0 g0 c1 g1 c2", "c0 g0 c1 l2"),
    *("c0 g0 w1 c2", "c-1 c0 g0 w1", "c-2 c-1 c0 g0 c1", "c-3 c-2 c-1 c0 g0 c1"),
    *("c0 g0 c1 c2 c3", "c0 g0 c1 c2 c3 c4", "r-1 r-2 r-3 c0 g0 c1", "r0 c-1 c0 c1 c2"),
    *("t0 g0 w1", "t0 g0 c1", "t0 g0 s1 c2"),
)
_TOKEN_PENALTY, _SENTENCE_PENALTY = 3.0, 10.0
_FEWEST_SENTENCES = 50
_BATCH_CHUNKS = 2048
_BATCH_CHARACTERS = 2**16
_MARGIN = 2 * REACH  # the sentence model sees tokens that the token model made from further away


class Splitter:
    """Splits running text into sentences, tokens and words."""

    def __init__(
        self,
        tokens: BoundaryModel,
        sentences: BoundaryModel,
        multiwords: Multiwords,
        openers: Iterable[str],
    ) -> None:
        self._tokens, self._sentences, self._multiwords = tokens, sentences, multiwords
        self._openers = frozenset(openers)

    @classmethod
    def learn(cls, sentences: Sequence[Sentence]) -> "Splitter":
        """Learn a treebank's conventions. With few sentences or no SpaceAfter, rules decide."""
        text = RunningText.of(sentences)
        multiwords = Multiwords.learn(zip(text.tokens, text.words, strict=True))
        if sum(text.ends_sentence) < _FEWEST_SENTENCES or not text.shows_spacing():
            return cls(BoundaryModel.untrained(), BoundaryModel.untrained(), multiwords, ())
        items, ends = text.pieces()
        tokens = BoundaryModel.learn(_TOKEN_TEMPLATES, items, ends, ~items.spaced, _TOKEN_PENALTY)
        openers = frozenset(text.openers())
        items = with_sentence_ends(text.tokens, text.spaced, openers)
        everywhere = np.ones(len(text.tokens), bool)
        stops = BoundaryModel.learn(
            _SENTENCE_TEMPLATES, items, text.ends_sentence, everywhere, _SENTENCE_PENALTY
        )
        return cls(tokens, stops, multiwords, openers)

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Give the part of a model's manifest, and the arrays, that `from_stored` reads."""
        manifest: dict[str, Any] = {
            "multiwords": asdict(self._multiwords),
            "openers": sorted(self._openers),
        }
        arrays: dict[str, NDArray[Any]] = {}
        for name, model in (("token", self._tokens), ("sentence", self._sentences)):
            manifest[f"{name}_templates"] = model.templates
            arrays |= {f"{name}_slots": model.slots, f"{name}_weights": model.weights}
        return manifest, arrays

    @classmethod
    def from_stored(
        cls, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "Splitter":
        tokens, sentences = (
            BoundaryModel(manifest[f"{n}_templates"], arrays[f"{n}_slots"], arrays[f"{n}_weights"])
            for n in ("token", "sentence")
        )
        multiwords = msgspec.convert(manifest["multiwords"], Multiwords)
        return cls(tokens, sentences, multiwords, manifest["openers"])

    def split(self, lines: Iterable[tuple[int, str]]) -> Iterator[Sentence]:
        """Yield the sentences of numbered lines, in composed Unicode (NFC) as CoNLL-U requires.

        A sentence that reaches the limit on length is cut there.
        """
        words_of = lru_cache(maxsize=2**15)(self._multiwords.words)
        text: list[str] = []
        sentence, count = Sentence([]), 0
        rows, opens_paragraph = sentence.rows, False
        for token, gap, line, before in self._read_tokens(lines):
            words = words_of(token) if len(token) < 40 else [token]
            n_words = len(rows)
            if before or n_words + len(words) > limits.SENTENCE_WORDS:
                if rows:
                    yield _finished(sentence, text, count, opens_paragraph)
                sentence, text, count = Sentence([], [], line), [], count + 1
                rows, opens_paragraph, n_words = sentence.rows, before == PARAGRAPH, 0
            text += token, gap
            misc = "_" if gap else "SpaceAfter=No"
            if len(words) == 1:
                rows.append([str(n_words + 1), token, "_", "_", "_", "_", "_", "_", "_", misc])
            else:
                span = [f"{n_words + 1}-{n_words + len(words)}", token, *"_______", misc]
                sentence.other_lines.append((n_words, "\t".join(span)))
                rows += [[str(i), word, *"________"] for i, word in enumerate(words, n_words + 1)]
        if rows:
            yield _finished(sentence, text, count, opens_paragraph)

    def _read_tokens(self, lines: Iterable[tuple[int, str]]) -> Iterator[Chunk]:
        """Yield tokens in the form of chunks. Batches overlap, so their edges change nothing."""
        batch: list[Chunk] = []
        done = size = 0
        for chunk in read_chunks(lines):
            batch.append(chunk)
            size += len(chunk[0])
            if (size > _BATCH_CHARACTERS or len(batch) > _BATCH_CHUNKS) and (
                len(batch) > 3 * _MARGIN
            ):
                yield from self._tokens_of(batch, done, len(batch) - _MARGIN)
                batch, done, size = batch[-2 * _MARGIN :], _MARGIN, 0
        if batch:
            yield from self._tokens_of(batch, done, len(batch))

    def _tokens_of(self, chunks: list[Chunk], start: int, stop: int) -> list[Chunk]:
        """Give the tokens of `chunks[start:stop]`; the other chunks are context."""
        tokens, owners = self._cut([chunk[0] for chunk in chunks])
        last = [*(owners[1:] != owners[:-1]).tolist(), True]
        own = [chunks[owner] for owner in owners.tolist()]
        gaps = [chunk[1] if is_last else "" for chunk, is_last in zip(own, last, strict=True)]
        items = with_sentence_ends(tokens, list(map(bool, gaps)), self._openers)
        ends = self._sentences.scores(items, np.ones(len(tokens), bool)) > 0
        breaks = np.full(len(tokens), UNDECIDED)
        breaks[np.roll(last, 1)] = [chunk[3] for chunk in chunks]
        breaks = np.where(breaks == UNDECIDED, np.roll(ends, 1) * SENTENCE, breaks)
        found = zip(tokens, gaps, [chunk[2] for chunk in own], breaks.tolist(), strict=True)
        return list(islice(found, *np.searchsorted(owners, [start, stop]).tolist()))

    def _cut(self, chunks: list[str]) -> tuple[list[str], NDArray[np.intp]]:
        """Give the tokens of the chunks, and the index of the chunk that each comes from."""
        items, sizes = read_pieces(chunks)
        ends, inside = items.spaced.copy(), ~items.spaced
        ends[inside] = self._tokens.scores(items, inside) > 0
        text = "".join(items.texts)
        stops = np.cumsum(list(map(len, items.texts)))[ends].tolist()
        tokens = [text[start:stop] for start, stop in pairwise([0, *stops])]
        return tokens, np.repeat(np.arange(len(chunks)), sizes)[ends]


def _finished(sentence: Sentence, text: list[str], number: int, opens_paragraph: bool) -> Sentence:
    comments = ["# newpar"] * opens_paragraph
    comments += f"# sent_id = {number}", f"# text = {''.join(text[:-1])}"
    sentence.other_lines[:0] = [(0, comment) for comment in comments]
    return sentence
