"""Tokenised text: a sentence to a line, with spaces or tabs between its words."""

import re
from collections.abc import Iterator

from structkit.core.base import limits
from structkit.core.base.files import PathArg, read_lines
from structkit.core.formats.kinds import check_sentence_length
from structkit.core.structures.sentence import Sentence


def read_tokens(path: PathArg) -> Iterator[Sentence]:
    """Yield the sentence of each line that is not blank."""
    for number, text in read_lines(path, limits.ROW_CHARACTERS):
        if words := re.findall(r"[^ \t\r]+", text):
            check_sentence_length(len(words), path, number, "Put each sentence on its own line.")
            yield Sentence.from_words(words, number)
