"""Tokens to batches of whole sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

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


def gather_sentences(blocks: Iterable[tuple[TokenBlock, bool]]) -> Iterator[Batch]:
    """Yield the sentences that each block of tokens completes; the flag marks the last block."""
    unfinished: TokenBlock | None = None
    number = 1
    for new_block, is_last in blocks:
        block = new_block if unfinished is None else unfinished + new_block
        sizes = block.sizes()
        _cut_at_the_limit(block.tokens.breaks, sizes)
        (firsts,) = (block.tokens.breaks > _NO_BREAK).nonzero()
        if not is_last:
            firsts, stop = firsts[:-1], int(firsts[-1])
            unfinished = block.part(stop, len(sizes))
            block, sizes = block.part(0, stop), sizes[:stop]
        if len(firsts):
            yield Batch(
                Column.of(block.words()),
                np.add.reduceat(sizes, firsts),
                block.tokens.lines[firsts],
                tokens=Tokens(block.tokens, sizes),
                first_number=number,
            )
            number += len(firsts)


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
