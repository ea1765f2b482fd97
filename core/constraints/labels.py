"""A node type's labels, and finding them as users spell them."""

from collections.abc import Iterable

from structkit.core.base.errors import suggest
from structkit.core.structures.typed_graph import Label, Place

_YAML_WORDS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}


class States:
    """The labels of one type, in the order of their scores. `3` and `"3"` are the same label."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = tuple(labels)
        self.names = tuple(map(str, self.labels))
        self._index = {name: i for i, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.labels)

    def get(self, label: Label | None) -> int:
        """Return a label's place, or -1."""
        if label is None:
            return -1
        if isinstance(label, bool) and str(label) not in self._index:  # YAML's unquoted `yes`
            spelt = [i for text, i in self._index.items() if text.lower() in _YAML_WORDS[label]]
            return spelt[0] if len(spelt) == 1 else -1
        return self._index.get(str(label), -1)

    def find(self, label: Label, node_type: str, place: Place, by_index: bool = False) -> int:
        """Return a label's place. `by_index` lets a number stand for a named label."""
        if (found := self.get(label)) >= 0:
            return found
        has_names = any(not isinstance(each, int) for each in self.labels)
        if by_index and has_names and type(label) is int and 0 <= label < len(self):
            return label
        cause = f"unknown label '{label}' for type '{node_type}'."
        raise place.error(cause, suggest(str(label), self.labels))
