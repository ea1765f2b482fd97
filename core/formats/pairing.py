"""Walking two files that must hold the same sentences."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeAlias, TypeVar

from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg
from structkit.core.structures.phrase_tree import PhraseTree, unescape_word
from structkit.core.structures.sentence import LabelledSentence, Sentence

Worded: TypeAlias = Sentence | LabelledSentence | PhraseTree
First = TypeVar("First", bound=Worded)
Second = TypeVar("Second", bound=Worded)
_REMEDY = "Both files must hold the same sentences, in the same order."


def paired(
    firsts: Iterable[First], seconds: Iterable[Second], first_path: PathArg, second_path: PathArg
) -> Iterator[tuple[First, Second]]:
    """Yield sentences in pairs, and name the first place where their words differ."""
    for number, (first, second) in enumerate(zip_longest(firsts, seconds), 1):
        if first is None or second is None:
            longer, shorter = (first_path, second_path) if first else (second_path, first_path)
            cause = f"sentence {number} has no match: {shorter} ends after {number - 1}."
            raise InputError(longer, (first or second or Sentence([])).line, cause, _REMEDY)
        if first.words != second.words:
            _compare(first, second, first_path, second_path)
        yield first, second


def _compare(first: Worded, second: Worded, first_path: PathArg, second_path: PathArg) -> None:
    for place, (one, other) in enumerate(zip_longest(first.words, second.words), 1):
        if one is None or other is None or unescape_word(one) != unescape_word(other):
            here, there = (f"'{word}'" if word else "the sentence's end" for word in (one, other))
            cause = f"the words differ: {here} here, but {there} at "
            cause += f"{second_path}:{_line(second, place)}."
            raise InputError(first_path, _line(first, place), cause, _REMEDY)


def _line(sentence: Worded, word: int) -> int:
    if isinstance(sentence, Sentence):
        return sentence.line_of(word)
    return sentence.line + (word - 1 if isinstance(sentence, LabelledSentence) else 0)
