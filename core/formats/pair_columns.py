"""Which of a header's names, or of a JSON object's keys, hold the source, target and label."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

from structkit.core.base.errors import InputError, UsageError

Columns: TypeAlias = str | Sequence[str | int]
"""The source, the target and perhaps the label, each as a name or as a number from 1."""

NAME_COLUMNS = "Name the columns with --columns SOURCE,TARGET[,LABEL], by header or by number."

_NOUNS = ("sentence", "text")
_STEMS = (*_NOUNS, "sent", "s", "string", "question")
_SIDES = [
    ("source", "target"),
    ("src", "tgt"),
    ("1string", "2string"),
    ("premise", "hypothesis"),
    ("text", "hypothesis"),
    ("original", "paraphrase"),
    *((f"{stem}1", f"{stem}2") for stem in _STEMS),
    *((f"{noun}a", f"{noun}b") for noun in _NOUNS),
    *((f"source{noun}", f"target{noun}") for noun in _NOUNS),
]
_LABELS = (
    *("label", "goldlabel", "quality", "class", "entailment", "isduplicate", "gold", "labels"),
    *("isparaphrase", "entailmentjudgment"),
)


def parse_columns(columns: Columns | None) -> list[str] | None:
    if columns is None:
        return None
    names = [str(c).strip() for c in (columns.split(",") if isinstance(columns, str) else columns)]
    if len(names) not in (2, 3) or len(set(names)) < len(names):
        cause = f"--columns {','.join(names)}: two or three different columns are needed."
        raise UsageError(cause, "Write SOURCE,TARGET or SOURCE,TARGET,LABEL.")
    return names


def clean_label(text: str | None) -> str | None:
    return " ".join(unicodedata.normalize("NFC", text or "").split()) or None


def _plain(name: str) -> str:
    """Keep letters and digits only, in lower case: `#1 String` is `1string`."""
    return re.sub(r"[\W_]", "", name.lower())


def names_a_label(name: str) -> bool:
    return _plain(name) in _LABELS


def names_an_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"(pair|row|[ug]+)?(id|idx|index|no|number)", _plain(name)))


def find_columns(names: Sequence[str], wanted: Sequence[str] | None) -> list[int] | None:
    """Give the places of the `wanted` names, or else of the usual ones; None if they are absent."""
    plain = [_plain(name) for name in names]
    if wanted is not None:
        if not all(_plain(name) in plain for name in wanted):
            return None
        return [names.index(w) if w in names else plain.index(_plain(w)) for w in wanted]
    for source, target in _SIDES:
        if source in plain and target in plain:
            label = [plain.index(name) for name in _LABELS if name in plain][:1]
            return [plain.index(source), plain.index(target), *label]
    return None


def check_one_reading(
    names: Sequence[str],
    wanted: Sequence[str] | None,
    found: list[int],
    path: str,
    line: int | None,
) -> None:
    """Refuse names that fit in two ways: `source` may be where a text came from."""
    chosen = [names[column] for column in found]
    for name in chosen:
        if names.count(name) > 1 or chosen.count(name) > 1:
            raise InputError(path, line, f"the column '{name}' is named twice.", NAME_COLUMNS)
    others = [name for column, name in enumerate(names) if column not in found[:2]]
    if wanted is None and (rival := find_columns(others, None)):
        cause = (
            f"the sentences may be '{chosen[0]}' and '{chosen[1]}', "
            f"or '{others[rival[0]]}' and '{others[rival[1]]}'."
        )
        raise InputError(path, line, cause, NAME_COLUMNS)
