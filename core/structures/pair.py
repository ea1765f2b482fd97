"""Sentence pairs: the instances of the string re-writing kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

from structkit.core.base.errors import InputError


@dataclass(frozen=True, slots=True)
class Pair:
    """A source and its re-writing, each as text or as tokens, and where they were read."""

    source: str | Sequence[str]
    target: str | Sequence[str]
    label: str | None = None
    path: str = "pairs"
    line: int | None = None

    def error(self, cause: str, remedy: str) -> InputError:
        return InputError(self.path, self.line, cause, remedy)
