"""The 4-bit encoding: 16 labels that cover every projective tree, and some others."""

from dataclasses import dataclass
from typing import ClassVar

from structkit.core.encodings.dependency import PRESENT
from structkit.core.encodings.planes import PlanarBits


@dataclass(frozen=True, kw_only=True)
class FourBit(PlanarBits):
    name = "4-bit"
    parts: ClassVar = {"bits": "[01]{4}", "relation": PRESENT}
    n_planes = 1
