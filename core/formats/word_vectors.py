"""Pretrained vectors as text: GloVe's form, or word2vec's, which adds a line of two counts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines

_REMEDY = "Each line needs a word and then its numbers, as in word2vec's or GloVe's text files."


def read_vectors(
    path: PathArg, wanted: Callable[[str], bool]
) -> tuple[int, dict[str, NDArray[np.float32]]]:
    """Give the vectors' size, and the first vector of each wanted word."""
    vectors: dict[str, NDArray[np.float32]] = {}
    size = 0
    for number, text in read_lines(path):
        cells = [cell for cell in text.replace("\t", " ").split(" ") if cell]
        if not cells:
            continue
        if not size and len(cells) == 2 and all(cell.isdecimal() for cell in cells):
            size = int(cells[1])
            continue
        size = size or len(cells) - 1
        # A word may hold spaces, but one that goes on with a number is a row that is too long.
        if (
            not size
            or len(cells) <= size
            or (len(cells) > size + 1 and _is_number(cells[-size - 1]))
        ):
            cause = f"the row has {len(cells) - 1} numbers, but the vectors have {size or 'some'}."
            raise InputError(path, number, cause, _REMEDY)
        word = " ".join(cells[:-size])
        if word not in vectors and wanted(word):
            if bad := [cell for cell in cells[-size:] if not _is_number(cell)]:
                raise InputError(path, number, f"'{bad[0][:30]}' is not a finite number.", _REMEDY)
            vectors[word] = np.array(cells[-size:], np.float32)
    if not size:
        raise InputError(path, 1, "the file holds no vectors.", _REMEDY)
    return size, vectors


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < 1e38
    except ValueError:
        return False
