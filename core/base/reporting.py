"""How long jobs tell their caller what is happening. The library itself never prints."""

from collections.abc import Mapping


class Reporter:
    """Receives progress. This one ignores it; override the methods that you need."""

    def note(self, message: str) -> None:
        """A fact worth a log line."""

    def warn(self, message: str) -> None:
        """Something that the user may need to act on."""

    def progress(self, activity: str, done: float, total: float | None = None) -> None:
        """How far an activity has come. It may be called very often."""

    def row(self, cells: Mapping[str, object]) -> None:
        """One row of a table, such as an epoch's loss and scores."""


SILENT = Reporter()
