"""Tokens to batches of whole sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from structkit.core.base import limits
from structkit.core.splitting.multiwords import Expansions
from structkit.core.structures.batch import Batch, Tokens
from structkit.core.structures.columns import Column, Indices, starts_of
from structkit.core.structures.running_text import Break, Segments

_NO_BREAK = int(Break.NONE)  # numpy is slow with an enum


@dataclass(frozen=True, slots=True)
class TokenBlock:
    """Consecutive tokens, and the words of those that hold several."""

    tokens: Segments
    multiwords: Expansions

    def part(self, start: int, stop: int) -> "TokenBlock":
        if stop - start == len(self.tokens):
            return self
        inside = {i - start: words for i, words in self.multiwords.items() if start <= i < stop}
        return TokenBlock(self.tokens[start:stop], inside)

    def __add__(self, other: "TokenBlock") -> "TokenBlock":
        later = {len(self.tokens) + i: words for i, words in other.multiwords.items()}
        return TokenBlock(
            Segments.concatenate([self.tokens, other.tokens]), self.multiwords | later
        )

    def sizes(self) -> Indices:
        """Return the number of words in each token."""
        sizes = np.ones(len(self.tokens), np.int64)
        for i, words in self.multiwords.items():
            sizes[i] = len(words)
        return sizes

    def words(self) -> list[str]:
        tokens: list[str] = self.tokens.texts.tolist()
        words, done = [], 0
        for i, expansion in self.multiwords.items():
            words += tokens[done:i] + expansion
            done = i + 1
        return words + tokens[done:] if done else tokens


def gather_sentences(
    blocks: Iterable[tuple[TokenBlock, bool]], batch_words: int
) -> Iterator[Batch]:
    """Yield the sentences that each block of tokens completes; the flag marks the last block."""
    unfinished: TokenBlock | None = None
    number = 1
    for new_block, is_last in blocks:
        block = new_block if unfinished is None else unfinished + new_block
        sizes = block.sizes()
        _cut_at_the_limit(block.tokens.breaks, sizes)
        (firsts,) = (block.tokens.breaks > _NO_BREAK).nonzero()
        stop = len(sizes)
        if not is_last:
            firsts, stop = firsts[:-1], int(firsts[-1])
            unfinished = block.part(stop, len(sizes))
        for start, end in pairwise([*_batch_starts(firsts, stop, batch_words), stop]):
            batch = _batch_of(block.part(start, end), sizes[start:end], number)
            number += len(batch)
            yield batch


def _batch_starts(firsts: Indices, n_tokens: int, batch_words: int) -> list[int]:
    """Choose among the sentences' first tokens those that cut them into even batches."""
    n_batches = max(round(n_tokens / batch_words), 1)
    batch_numbers = firsts * n_batches // max(n_tokens, 1)
    starts: list[int] = firsts[np.diff(batch_numbers, prepend=-1) > 0].tolist()
    return starts


def _batch_of(block: TokenBlock, sizes: Indices, first_number: int) -> Batch:
    (firsts,) = (block.tokens.breaks > _NO_BREAK).nonzero()
    return Batch(
        Column.of(block.words()),
        np.add.reduceat(sizes, firsts),
        block.tokens.lines[firsts],
        tokens=Tokens(block.tokens, sizes),
        first_number=first_number,
    )


def _cut_at_the_limit(breaks: Indices, sizes: Indices) -> None:
    """Start a sentence at each token that would take its sentence past the limit on words."""
    if sizes.sum() <= limits.SENTENCE_WORDS:
        return
    starts, ends = starts_of(sizes), sizes.cumsum()
    while True:
        sentence_starts = np.maximum.accumulate(np.where(breaks > _NO_BREAK, starts, 0))
        too_late = (ends - sentence_starts > limits.SENTENCE_WORDS) & (breaks <= _NO_BREAK)
        if not too_late.any():
            return
        breaks[too_late.argmax()] = Break.SENTENCE
