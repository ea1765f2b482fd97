"""Lines to chunks (the text between spaces), with the breaks that the layout alone decides.

A blank line ends a paragraph. A line break ends a sentence unless it looks like wrapping: the
lines around it are filled to one width, or it falls before a lower-case word in punctuated text.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

from structkit.core.tagger.splitter.rules import has_stop

UNDECIDED, NO_BREAK, SENTENCE, PARAGRAPH = range(-1, 3)
Chunk = tuple[str, str, int, int]
"""Its text, the white space after it, its line, and the break before it."""
_Line = tuple[int, str]

# Text with no spaces is cut into chunks all the same, which bounds the work held at once.
_CHUNK = re.compile(r"(\S{1,4096})(\s*)")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_ITEM = re.compile(r"\s*(?:[*•‣◦▪●+-]|#+|\d{1,2}[.)])\s")
_BLOCK_LINES = 64
_BLOCK_CHARACTERS = 2**16
_WRAP_WIDTHS = range(30, 141)
_FULL = 0.8  # of the width; wrapping by hand or in a proportional font leaves a ragged edge


def read_chunks(lines: Iterable[_Line]) -> Iterator[Chunk]:
    for (number, text), before in _lines_with_breaks(lines):
        after_first = NO_BREAK if before > NO_BREAK and _ITEM.match(text) else UNDECIDED
        for match in _CHUNK.finditer(text + " "):
            chunk, gap = match.groups()
            yield chunk, gap if gap == " " else _printable_gap(gap), number, before
            before, after_first = after_first, UNDECIDED


def _printable_gap(gap: str) -> str:
    """Keep a no-break or other special space; make tabs and runs of spaces one space."""
    if gap.isascii() or any(unicodedata.category(space) != "Zs" for space in gap):
        return gap and " "
    return gap


def _clean_lines(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Yield lines in the composed form that CoNLL-U requires, cut at every kind of line break."""
    for number, text in lines:
        text = unicodedata.normalize("NFC", text).replace("\u2029", "\n\n") + "\n"
        start = 0
        for match in _LINE_BREAK.finditer(text):
            # Concatenated files keep their byte-order marks.
            yield number, text[start : match.start()].lstrip("\ufeff").rstrip()
            start = match.end()


def _lines_with_breaks(lines: Iterable[_Line]) -> Iterator[tuple[_Line, int]]:
    block: list[_Line] = []
    done = size = 0  # a long paragraph is judged in blocks that overlap by `done` lines
    for line in _clean_lines(lines):
        if not line[1]:
            yield from _judged(block)[done:]
            block, done, size = [], 0, 0
            continue
        block.append(line)
        size += len(line[1])
        if len(block) == _BLOCK_LINES or size > _BLOCK_CHARACTERS:
            yield from _judged(block)[done:]
            block = block[-1 if size > _BLOCK_CHARACTERS else -_BLOCK_LINES // 4 :]
            done, size = len(block), 0
    yield from _judged(block)[done:]


def _judged(block: list[_Line]) -> list[tuple[_Line, int]]:
    """Give each line of a paragraph with the break before it."""
    if len(block) < 2:
        return [(line, PARAGRAPH) for line in block]
    texts = [text for _, text in block]
    # A line of one chunk, such as a URL, may stick out past the width.
    width = max((len(text) for text in texts if " " in text.lstrip()), default=0) or max(
        map(len, texts)
    )
    full = [
        len(text) + 1 + len(following.split(None, 1)[0]) > _FULL * width
        for text, following in pairwise(texts)
    ]
    punctuated = any(map(has_stop, texts))
    # Wrapping seldom leaves a capital at the start of every line.
    capitals = all(text.lstrip()[0].isupper() and not text.isupper() for text in texts)
    deliberate = capitals and len(texts) >= (6 if punctuated else 3)
    wrapped = width in _WRAP_WIDTHS and 2 * sum(full) >= len(full) and not deliberate
    is_list = sum(_ITEM.match(text) is not None for text in texts) > 1
    breaks = [PARAGRAPH]
    for is_full, following in zip(full, texts[1:], strict=True):
        runs_on = (wrapped and is_full) or (punctuated and following.lstrip()[0].islower())
        breaks.append(
            UNDECIDED if runs_on and not (is_list and _ITEM.match(following)) else SENTENCE
        )
    return list(zip(block, breaks, strict=True))
