"""The truth tables of the connectives, applied to whole arrays."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from structkit.core.structures.columns import Flags


def connective_truth(operator: str, parts: Sequence[Flags], shape: tuple[int, ...] = ()) -> Flags:
    """Return where a `Connective` of this kind is true, given where each of its parts is.

    The parts broadcast against each other. An `and` or an `or` without parts has the given `shape`.
    """
    match operator:
        case "and":
            return reduce(np.logical_and, parts, np.ones(shape, bool))
        case "or":
            return reduce(np.logical_or, parts, np.zeros(shape, bool))
        case "implies":
            return ~parts[0] | parts[1]
        case "iff":
            return ~(parts[0] ^ parts[1])
        case _:  # not
            return ~parts[0]
