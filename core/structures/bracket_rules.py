"""What counts when phrase trees are compared: the contents of an EVALB parameter file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BracketRules:
    """The defaults are EVALB's when it has no parameter file.

    A deleted label removes a phrase's brackets, or a tag together with its word.
    """

    labelled: bool = True
    deleted: frozenset[str] = frozenset()
    deleted_for_length: frozenset[str] = frozenset()
    quote_tags: frozenset[str] = frozenset()
    equal_labels: tuple[tuple[str, str], ...] = ()
    equal_words: tuple[tuple[str, str], ...] = ()
    cutoff_length: int = 40
    max_errors: int = 10
