"""What a model says about one sentence."""

from dataclasses import dataclass, field
from typing import Any

from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree


@dataclass(frozen=True, slots=True)
class Ranked:
    """A tree or a label sequence, and the log probability that the heads give its labels."""

    value: Any
    score: float


@dataclass(frozen=True, slots=True)
class Confidence:
    """The chance that a whole tree is right, and each of its labelled arcs or brackets."""

    whole: float
    parts: list[float]


@dataclass(slots=True)
class Prediction:
    """A sentence's columns, given and predicted, and the trees that they spell.

    `ranked` and `confidence` are filled on request, by layer or, for a plain tagger, by task.
    """

    words: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    dependencies: DependencyTree | None = None
    phrases: PhraseTree | None = None
    repaired: bool = False
    ranked: dict[str, list[Ranked]] = field(default_factory=dict)
    confidence: dict[str, Confidence] = field(default_factory=dict)

    def tree(self, layer: str) -> DependencyTree | PhraseTree:
        tree = self.dependencies if layer == "dependency" else self.phrases
        assert tree is not None
        return tree
