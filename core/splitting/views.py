"""A sequence of pieces or tokens, and the views of each that a boundary model's templates join.

| View | What it shows                          | View | What it shows                           |
|------|----------------------------------------|------|-----------------------------------------|
| w, l | the text; the text in lower case       | g    | whether a gap follows                   |
| s    | its shape and length: `Xx-d5`          | r    | the rules' answer                       |
| e    | its last two characters                | k    | the convention that applies after it    |
| c, t | the class of its first, last character | u, x | its usual UPOS, XPOS in the treebank    |
| b    | like c, but all emoji are alike        | p, n | how far back, ahead the same text is    |
"""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from structkit.core.splitting import _boundaries
from structkit.core.splitting.conventions import Marks
from structkit.core.structures.columns import Flags, Indices

VIEWS = "wlsectbgrkuxpn"
REACH = 8
"""How many items away a template may look, and how far the views p and n look from there."""

_COLUMN = {view: column for column, view in enumerate(VIEWS)}
_MOST_TAGGED = 20_000


@dataclass(frozen=True, slots=True)
class Items:
    """Texts in order. After each: whether a space follows, whether the rules end a unit, and which
    convention applies.

    `documents` numbers the document of each, in rising order. No view sees another document.
    """

    texts: list[str]
    spaced: Flags
    by_rule: Flags
    marks: Marks
    documents: Indices

    def __getitem__(self, places: Indices) -> "Items":
        texts = [self.texts[place] for place in places.tolist()]
        spaced, by_rule = self.spaced[places], self.by_rule[places]
        return Items(texts, spaced, by_rule, self.marks[places], self.documents[places])


@dataclass(frozen=True, slots=True)
class UsualTags:
    """Each row of `table` has the view l of a word, and hashes of its usual UPOS and XPOS.

    The rows are sorted. The last is for no word, so that the table is never empty.
    """

    table: NDArray[np.uint32]

    def __post_init__(self) -> None:
        if self.table.ndim != 2 or self.table.shape[1] != 3 or not len(self.table):
            raise ValueError("the splitter's table of tags must have three columns")

    @classmethod
    def learn(cls, texts: Sequence[str] = (), tags: Sequence[tuple[str, str]] = ()) -> "UsualTags":
        """Leave out words that occur once, so that training meets unknown words too."""
        views = np.zeros((len(texts), len(VIEWS)), np.uint32)
        _boundaries.view_texts(list(texts), np.arange(len(texts)), views)
        words = views[:, _COLUMN["l"]].tolist()
        common = {word for word, count in Counter(words).most_common(_MOST_TAGGED) if count > 1}
        rows = {2**32 - 1: [0, 0]}
        for (word, usual), _ in Counter(zip(words, tags, strict=True)).most_common():
            if word in common and word not in rows:
                rows[word] = [crc32(tag.encode()) for tag in usual]
        return cls(np.array([[word, *rows[word]] for word in sorted(rows)], np.uint32))


def flags_at(places: Iterable[int], length: int) -> Flags:
    flags = np.zeros(length, bool)
    flags[list(places)] = True
    return flags


def within_view_of(asked: Flags) -> Indices:
    """Return the places of all the items that the boundaries after the asked ones depend on."""
    around = np.flatnonzero(asked)[:, None] + np.arange(-2 * REACH, 2 * REACH + 1)
    is_seen = np.zeros(len(asked), bool)
    is_seen[around.clip(0, len(asked) - 1)] = True
    return np.flatnonzero(is_seen)


def view_items(
    items: Items, wanted: Set[str], tags: UsualTags
) -> tuple[NDArray[np.uint32], Indices]:
    """Return a table with a column for each view, and the row of each item in it.

    Rows of zeros stand before and after each document. Costly views are left out unless `wanted`.
    """
    places = np.arange(REACH, REACH + len(items.texts)) + REACH * items.documents
    views = np.zeros((places[-1] + 1 + REACH, len(VIEWS)), np.uint32)
    _boundaries.view_texts(items.texts, places, views)
    views[:, _COLUMN["g"]][places] = items.spaced
    views[:, _COLUMN["r"]][places] = items.by_rule
    if "k" in wanted:
        views[:, _COLUMN["k"]][places] = items.marks
    words = views[:, _COLUMN["l"]]
    if "u" in wanted or "x" in wanted:
        _boundaries.view_tags(words, tags.table, views[:, _COLUMN["u"] : _COLUMN["x"] + 1])
    if "p" in wanted or "n" in wanted:
        _boundaries.view_repeats(words, REACH, views[:, _COLUMN["p"]], views[:, _COLUMN["n"]])
    return views, places
