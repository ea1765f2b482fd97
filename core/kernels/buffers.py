"""Memory for the layers' results, which is used again from batch to batch."""

import weakref

import numpy as np

from structkit.core.kernels.quantisation import Floats, aligned_empty

_SMALLEST_KEPT = 2**16
_HEADROOM = 1.25


class Buffers:
    """A buffer returns here once nothing refers to its array. Threads may share it.

    malloc would hand such large blocks back to the system after each batch, and taking them again
    page by page cost a seventh of the time of parsing.
    """

    def __init__(self) -> None:
        self._idle_by_width: dict[int, list[Floats]] = {}

    def empty(self, n_rows: int, n_columns: int) -> Floats:
        size = n_rows * n_columns
        if size < _SMALLEST_KEPT:
            return aligned_empty((n_rows, n_columns))
        idle = self._idle_by_width.setdefault(n_columns, [])
        try:
            buffer = idle.pop()
        except IndexError:
            buffer = np.empty(0, np.float32)
        if len(buffer) < size:
            buffer = aligned_empty((int(size * _HEADROOM),))
        # Behind a memoryview, this array and not the buffer is what every slice keeps alive.
        array = np.frombuffer(buffer.data, np.float32, size)
        weakref.finalize(array, idle.append, buffer)
        return array.reshape(n_rows, n_columns)
