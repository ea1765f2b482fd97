"""From labels as people and programs spell them to classes."""

import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(\.0+)?")


def class_key(label: str) -> str:
    """Give one spelling for `1`, `+1` and `1.0`, as tools rewrite one into another."""
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(label)) else label


def sorted_classes(labels: Iterable[str]) -> list[str]:
    """Name each class as it is first spelt. Numbers go by value, so `+1` comes after `-1`."""
    names: dict[str, str] = {}
    for label in labels:
        names.setdefault(class_key(label), label)
    numeric = all(map(_NUMBER.fullmatch, names))
    return sorted(names.values(), key=lambda name: (float(name) if numeric else 0, name))


def class_of(label: str, classes: Sequence[str]) -> str:
    """Give the one class that a label spells, in any letter case; or else the label itself."""
    key = class_key(label).casefold()
    matches = [name for name in classes if class_key(name).casefold() == key]
    return matches[0] if len(matches) == 1 else label
