"""A word's beginnings, endings and shape, whose embeddings are added to the word's own.

A small treebank lacks up to half the words of a new text, and a convolution over characters
needs many examples to find the endings that tell their tags. A table has them from the start.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

_FEWEST_WORDS = 3  # that share an affix
_MOST_AFFIXES = 6000
_LONGEST_SHAPE, _SHAPED_CHARACTERS = 4, 40


def affixes_of(word: str, longest: int) -> list[str]:
    """Return a word's shape, its prefixes and its suffixes, of up to `longest` characters.

    The shape has Unicode's category for each run of characters. The list has the same length for
    every word: an affix that would be the whole word is empty.

    >>> affixes_of("Owl", 3)
    ['#LuLl', '<o', '<ow', '', '>l', '>wl', '']
    """
    runs = [name for name, _ in groupby(map(unicodedata.category, word[:_SHAPED_CHARACTERS]))]
    lower = word.lower()
    sizes = range(1, min(longest + 1, len(lower)))
    missing = [""] * (longest - len(sizes))
    prefixes = ["<" + lower[:size] for size in sizes]
    suffixes = [">" + lower[-size:] for size in sizes]
    return ["#" + "".join(runs[:_LONGEST_SHAPE]), *prefixes, *missing, *suffixes, *missing]


def common_affixes(words: Iterable[str], longest: int) -> list[str]:
    """Return the affixes that several of some distinct words share, the commonest first."""
    counts = Counter(affix for word in words for affix in affixes_of(word, longest) if affix)
    return [affix for affix, count in counts.most_common(_MOST_AFFIXES) if count >= _FEWEST_WORDS]
