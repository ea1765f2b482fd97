"""From sentence pairs to arrays of word numbers."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from structkit.core.base import limits
from structkit.core.srk.config import KernelConfig
from structkit.core.structures.pair import Pair

_ASCII_TOKEN = re.compile(r"\w+|\S")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_SAMPLED_PAIRS = 500
_LONGEST_MEAN_WORD = 8
"""Text in those scripts that has been cut into words has a space every 2 to 5 letters."""


@cache
def _unicode_token() -> re.Pattern[str]:
    """Count combining marks as word characters, so that vowel signs do not cut words apart."""
    marks = "".join(c for c in map(chr, range(0x20000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"\w[\w{marks}]*|\S")


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    porter = PorterStemmer()
    return lru_cache(2**16)(lambda word: porter.stem(word, to_lowercase=False))


def tokenize(sentence: str | Sequence[str], config: KernelConfig) -> Sequence[str]:
    """Return a sentence's tokens before stemming. It stops one token past the limit."""
    most = limits.SENTENCE_WORDS + 1
    if not isinstance(sentence, str):
        return " ".join(sentence)[:most] if config.chars else sentence
    text = unicodedata.normalize("NFC", sentence.lower() if config.lowercase else sentence)
    if config.chars:
        return " ".join(text.split(maxsplit=most))[:most]
    token = _ASCII_TOKEN if text.isascii() else _unicode_token()
    if len(text) < most:
        return token.findall(text)
    return [match[0] for match in islice(token.finditer(text), most)]


def lacks_spaces(pairs: Sequence[Pair]) -> bool:
    """Tell whether the pairs are mostly strings with no spaces between words, as in Chinese."""
    n_letters = n_unspaced = n_spaces = 0
    for pair in pairs[:: 1 + len(pairs) // _SAMPLED_PAIRS]:
        for sentence in (pair.source, pair.target):
            if not isinstance(sentence, str):
                return False
            text = sentence[: limits.SENTENCE_WORDS]
            names = [unicodedata.name(letter, "") for letter in text if letter.isalpha()]
            n_letters += len(names)
            n_unspaced += sum(name.startswith(_UNSPACED_SCRIPTS) for name in names)
            n_spaces += text.strip().count(" ")
    return 2 * n_unspaced > n_letters > _LONGEST_MEAN_WORD * n_spaces


@dataclass(frozen=True, slots=True)
class PairCorpus:
    """Pairs as word numbers. Sentence 2i is the source of pair i, and 2i + 1 its target.

    Sentence j is `tokens[offsets[j]:offsets[j + 1]]`, and every number is below `n_words`.
    """

    pairs: Sequence[Pair]
    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    n_words: int

    def __len__(self) -> int:
        return len(self.pairs)

    def sentence(self, index: int) -> list[int]:
        words: list[int] = self.tokens[self.offsets[index] : self.offsets[index + 1]].tolist()
        return words

    def part(self, start: int, stop: int) -> "PairCorpus":
        """Return the pairs from `start` up to `stop`, with the same word numbers."""
        offsets = self.offsets[2 * start : 2 * stop + 1]
        tokens = self.tokens[offsets[0] : offsets[-1]]
        return PairCorpus(self.pairs[start:stop], tokens, offsets - offsets[0], self.n_words)

    def bags(self) -> csr_array:
        """Return how often each sentence has each word, with shape (sentences, words)."""
        parts = np.ones(len(self.tokens)), self.tokens.copy(), self.offsets.astype(np.int32)
        bags = csr_array(parts, (2 * len(self), self.n_words))
        bags.sum_duplicates()
        return bags

    def sizes(self) -> NDArray[np.int64]:
        """Return the tokens in each source and target, with shape (pairs, 2)."""
        return np.diff(self.offsets).reshape(-1, 2)

    def windows(self, k: int) -> NDArray[np.int64]:
        """Return the k-grams in each source and target; none in either if one is too short."""
        windows = self.sizes() - k + 1
        windows[windows.min(axis=1) <= 0] = 0
        return windows


def encode(
    pairs: Sequence[Pair], config: KernelConfig, known: Mapping[str, int]
) -> tuple[PairCorpus, dict[str, int]]:
    """Number the pairs' words as in `known`; return the corpus and the words that were new."""
    stem = _stemmer() if config.stem and not config.chars else None
    new: dict[str, int] = {}
    numbers: dict[str, int] = {}
    tokens, offsets = array("i"), [0]
    for pair in pairs:
        for side, sentence in (("source", pair.source), ("target", pair.target)):
            words = tokenize(sentence, config)
            if len(words) > limits.SENTENCE_WORDS:
                cause = f"the {side} has more than {limits.SENTENCE_WORDS:,} tokens."
                raise pair.error(cause, "Split it into sentences.")
            for word in words:
                if word not in numbers:
                    form = stem(word) if stem else word
                    if form in known:
                        numbers[word] = known[form]
                    else:
                        numbers[word] = new.setdefault(form, len(known) + len(new))
            tokens.extend(map(numbers.__getitem__, words))
            offsets.append(len(tokens))
    arrays = np.array(tokens, np.int32), np.array(offsets, np.int64)
    return PairCorpus(pairs, *arrays, n_words=len(known) + len(new)), new
