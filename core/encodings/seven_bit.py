"""The 7-bit encoding: two planes of arcs, which cover nearly all non-projective trees."""

from dataclasses import dataclass
from typing import ClassVar

from structkit.core.encodings.dependency import PRESENT
from structkit.core.encodings.planes import PlanarBits


@dataclass(frozen=True, kw_only=True)
class SevenBit(PlanarBits):
    name = "7-bit"
    parts: ClassVar = {"bits": "[01]{7}", "relation": PRESENT}
    n_planes = 2
