"""Words, characters and feature values as numbers. All come from the training split alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np
from msgspec import Struct

from structkit.core.splitting.characters import known_spellings
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import Indices, indices, ranges, starts_of
from structkit.core.structures.phrase_tree import unescape_word
from structkit.core.tagger.affixes import affixes_of, common_affixes
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example

UNKNOWN = 0
EDGE, UNKNOWN_CHARACTER, FIRST_CHARACTER = range(3)
_DIGIT = re.compile(r"\d")
_MOST_WORDS_TO_KEEP_ALL = 12_000


class Vocabulary(Struct):
    """Entry i of `words`, `affixes` or a feature has number i + 1; `characters` are sorted."""

    words: list[str]
    characters: str
    features: dict[str, list[str]]
    affixes: list[str] = []


@dataclass(frozen=True, slots=True)
class WordTypes:
    """Distinct words: the row of each in the table of embeddings, and all their characters.

    `affixes` is `[words, affixes of a word]`, and has rows of their own table.
    """

    forms: list[str]
    rows: Indices
    lengths: Indices
    starts: Indices
    characters: Indices
    affixes: Indices

    def spellings(self, types: Indices) -> tuple[Indices, Indices]:
        """Return the characters of some types one after another, and how many each has."""
        lengths = self.lengths[types]
        return self.characters[ranges(self.starts[types], lengths)], lengths


@dataclass(frozen=True, slots=True)
class Numbered:
    """Sentences as a network reads them: the type of each word, and its features' numbers."""

    lengths: Indices
    starts: Indices
    types: Indices
    features: list[Indices]
    word_types: WordTypes

    def positions(self, sentences: list[int]) -> Indices:
        """Return the places of some sentences' words."""
        return ranges(self.starts[sentences], self.lengths[sentences])

    def words(self, sentence: int) -> list[str]:
        return [self.word_types.forms[i] for i in self.types[self.positions([sentence])]]


def word_key(word: str, config: TaggerConfig) -> str:
    """Return the form under which a word has its embedding."""
    word = word.lower() if config.lowercase else word
    return _DIGIT.sub("0", word) if config.zero_digits and not word.isalpha() else word


def count_keys(forms: Mapping[str, int], config: TaggerConfig) -> Counter[str]:
    """Add up the counts of the forms that share an embedding."""
    counts: Counter[str] = Counter()
    for form, count in forms.items():
        counts[word_key(unescape_word(form), config)] += count
    return counts


def build_vocabulary(
    examples: Sequence[Example],
    features: list[str],
    config: TaggerConfig,
    keep: Iterable[str] = (),
    other_forms: Mapping[str, int] | None = None,
) -> Vocabulary:
    """List the training words, characters, feature values and affixes. Words in `keep` may be rare.

    `other_forms` counts the words of any further training text.
    """
    forms = Counter(word for example in examples for word in example.words)
    forms.update(other_forms or {})
    words = count_keys(forms, config)
    min_count = config.min_count or (1 if len(words) <= _MOST_WORDS_TO_KEEP_ALL else 2)
    keep = set(keep)
    values = {
        name: sorted({value for example in examples for value in example.columns.get(name, ())})
        for name in features
    }
    # A character of just one word stays unknown, so that the unknown character is learnt too.
    characters = Counter(c for form in forms for c in set(unescape_word(form)))
    return Vocabulary(
        [word for word, count in words.most_common() if count >= min_count or word in keep],
        "".join(sorted(c for c, count in characters.items() if count > 1 or c.isascii())),
        values,
        common_affixes(map(unescape_word, forms), config.affix_length)
        if config.has_affixes
        else [],
    )


class Lexicon:
    """Turns words into the numbers that a network reads."""

    def __init__(self, vocabulary: Vocabulary, config: TaggerConfig) -> None:
        self.vocabulary, self._config = vocabulary, config
        self._words, self._affixes = _numbers(vocabulary.words), _numbers(vocabulary.affixes)
        self._features = {name: _numbers(values) for name, values in vocabulary.features.items()}
        self._code_points = np.append(_code_points(vocabulary.characters), 2**31)

    @cached_property
    def _is_composed(self) -> bool:
        """An accent means the same however it is stored, unless training kept the ways apart."""
        return all(unicodedata.is_normalized("NFC", word) for word in self.vocabulary.words)

    def number(self, batch: Batch) -> Numbered:
        """Number a batch, looking at each distinct word once."""
        features = []
        for name, numbers in self._features.items():
            column = batch.columns[name]
            rows = indices(numbers.get(value, UNKNOWN) for value in column.values.tolist())
            features.append(rows[column.numbers])
        types, lengths = self.number_types(batch.words.values.tolist()), batch.lengths
        return Numbered(lengths, starts_of(lengths), batch.words.numbers, features, types)

    def number_types(self, words: Sequence[str]) -> WordTypes:
        """Number some words and their characters. A long word loses its middle."""
        config, known = self._config, self._words
        forms = [unescape_word(word) or " " for word in words]
        if not unicodedata.is_normalized("NFC", " ".join(forms)) and self._is_composed:
            forms = [unicodedata.normalize("NFC", form) for form in forms]
        forms = known_spellings(forms, lambda form: word_key(form, config) in known)
        keys = [word_key(form, config) for form in forms]
        rows = indices(map(known.get, keys, repeat(UNKNOWN)))
        limit, half = config.max_word_length, config.max_word_length // 2
        spelt = [form if len(form) <= limit else form[:half] + form[-half:] for form in forms]
        points = _code_points("".join(spelt))
        places = np.searchsorted(self._code_points, points)
        is_known = self._code_points[places] == points
        characters = np.where(is_known, places + FIRST_CHARACTER, UNKNOWN_CHARACTER)
        lengths = indices(map(len, spelt))
        affixes = self._number_affixes(forms)
        return WordTypes(forms, rows, lengths, starts_of(lengths), characters, affixes)

    def _number_affixes(self, forms: list[str]) -> Indices:
        if not self._config.has_affixes:
            return np.zeros((len(forms), 0), np.int64)
        longest = self._config.affix_length
        affixes = chain.from_iterable(affixes_of(form, longest) for form in forms)
        rows = indices(map(self._affixes.get, affixes, repeat(UNKNOWN)))
        return rows.reshape(len(forms), 1 + 2 * longest)


def _numbers(values: list[str]) -> dict[str, int]:
    return dict(zip(values, range(1, len(values) + 1), strict=True))


def _code_points(text: str) -> Indices:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
