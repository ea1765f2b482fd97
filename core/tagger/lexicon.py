"""Words, characters and feature values as numbers. All come from the training split alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec import Struct

from structkit.core.nn.grid import Indices, ranges
from structkit.core.nn.spelling import UNKNOWN_CHARACTER
from structkit.core.structures.phrase_tree import unescape_word
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.schema import Example

UNKNOWN = 0
FIRST_CHARACTER = UNKNOWN_CHARACTER + 1
_DIGIT = re.compile(r"\d")


class Vocabulary(Struct):
    """Entry i of `words` or of a feature has number i + 1; `characters` are sorted."""

    words: list[str]
    characters: str
    features: dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Numbered:
    """Sentences as arrays over all their words, and over the distinct words (types) among them."""

    sentences: Sequence[Example]
    lengths: Indices
    starts: Indices
    types: Indices
    features: list[Indices]
    type_forms: list[str]
    type_words: Indices
    type_lengths: Indices
    type_starts: Indices
    characters: Indices

    def positions(self, sentences: list[int]) -> Indices:
        return ranges(self.starts[sentences], self.lengths[sentences])

    def spellings(self, types: Indices) -> tuple[Indices, Indices]:
        """Give the characters of some types one after another, and how many each has."""
        lengths = self.type_lengths[types]
        return self.characters[ranges(self.type_starts[types], lengths)], lengths


def word_key(word: str, config: TaggerConfig) -> str:
    """Give the form under which a word has its embedding."""
    word = word.lower() if config.lowercase else word
    return _DIGIT.sub("0", word) if config.zero_digits and not word.isalpha() else word


def build_vocabulary(
    examples: Sequence[Example], features: list[str], config: TaggerConfig, keep: Iterable[str] = ()
) -> Vocabulary:
    """List the training words, characters and feature values. Words in `keep` may be rare."""
    forms = Counter(word for example in examples for word in example.words)
    words: Counter[str] = Counter()
    for form, count in forms.items():
        words[word_key(unescape_word(form), config)] += count
    keep = set(keep)
    values = {
        name: sorted({value for e in examples for value in e.columns.get(name, ())})
        for name in features
    }
    # A character of just one word stays unknown, so that the unknown character is learnt too.
    characters = Counter(c for form in forms for c in set(unescape_word(form)))
    return Vocabulary(
        [word for word, count in words.most_common() if count >= config.min_count or word in keep],
        "".join(sorted(c for c, count in characters.items() if count > 1 or c.isascii())),
        values,
    )


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, config: TaggerConfig) -> None:
        self.vocabulary, self._config = vocabulary, config
        self._words = _numbers(vocabulary.words)
        self._features = {name: _numbers(values) for name, values in vocabulary.features.items()}
        self._code_points = np.append(_code_points(vocabulary.characters), 2**31)

    def number(self, sentences: Sequence[Example]) -> Numbered:
        """Number some sentences, looking at each distinct word once."""
        config, known = self._config, self._words
        words = list(chain.from_iterable(sentence.words for sentence in sentences))
        type_of = {word: number for number, word in enumerate(dict.fromkeys(words))}
        forms = [unescape_word(word) or " " for word in type_of]
        limit, half = config.max_word_length, config.max_word_length // 2
        spelt = [form if len(form) <= limit else form[:half] + form[-half:] for form in forms]
        points = _code_points("".join(spelt))
        places = np.searchsorted(self._code_points, points)
        is_known = self._code_points[places] == points
        features = [
            _array(
                numbers.get(value, UNKNOWN)
                for sentence in sentences
                for value in sentence.columns.get(name) or [""] * len(sentence.words)
            )
            for name, numbers in self._features.items()
        ]
        lengths, type_lengths = _array(len(s.words) for s in sentences), _array(map(len, spelt))
        return Numbered(
            sentences,
            lengths,
            np.cumsum(lengths) - lengths,
            _array(map(type_of.__getitem__, words)),
            features,
            forms,
            _array(known.get(word_key(form, config), UNKNOWN) for form in forms),
            type_lengths,
            np.cumsum(type_lengths) - type_lengths,
            np.where(is_known, places + FIRST_CHARACTER, UNKNOWN_CHARACTER),
        )


def _numbers(values: list[str]) -> dict[str, int]:
    return {value: number for number, value in enumerate(values, 1)}


def _array(numbers: Iterable[int]) -> Indices:
    return np.fromiter(numbers, np.int64)


def _code_points(text: str) -> Indices:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
