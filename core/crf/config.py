"""The settings of CRF training."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

_Weight = Annotated[float, Meta(ge=0, le=1e12)]


class CRFConfig(msgspec.Struct, frozen=True, kw_only=True):
    """docs/crf.md describes each key."""

    learner: Literal["ssvm", "perceptron", "likelihood"] = "ssvm"
    C: Annotated[float, Meta(gt=0, le=1e12)] = 0.1
    passes: Annotated[int, Meta(ge=1)] = 50
    tolerance: Annotated[float, Meta(ge=0)] = 0.01
    max_minutes: Annotated[float, Meta(gt=0)] | None = None
    average: bool = True
    iterations: Annotated[int, Meta(ge=1, le=1_000_000)] = 15
    bias: bool = True
    scale: bool = True
    labels: dict[Any, list[Any]] = {}
    class_weights: dict[Any, dict[Any, _Weight]] = {}
    balanced: bool = False
    symmetric: list[str | int] = []
    antisymmetric: list[str | int] = []
    dev_every: Annotated[int, Meta(ge=1)] = 5
    seed: Annotated[int, Meta(ge=0)] = 0
