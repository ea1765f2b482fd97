"""Keeping Python's cycle collector out of work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """At its usual pace the collector can take a third of the time, and find nothing.

    This lasts for the whole process, so it is for commands alone.
    """
    gc.set_threshold(200_000)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collect rarely for a while. The objects made meanwhile are searched once, afterwards."""
    thresholds = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
