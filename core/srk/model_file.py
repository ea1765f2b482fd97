"""A classifier's model file.

It holds sorted words, sorted features and their weights, and nothing of any one training pair.
A model of format 1 holds support pairs instead, and is loaded as a `KernelScorer`.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.srk.calibration import Calibration
from structkit.core.srk.classifier import Classifier
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import PairCorpus
from structkit.core.srk.families import RewritingRules
from structkit.core.srk.gram import Gram
from structkit.core.srk.kernel_scorer import KernelScorer
from structkit.core.srk.linear_scorer import FamilyWeights, LinearScorer, families_of
from structkit.core.srk.overlap import N_MEASURES, N_TERMS
from structkit.core.structures.pair import Pair

KIND = "srk"
Arrays: TypeAlias = Mapping[str, NDArray[Any]]


class _Manifest(msgspec.Struct):
    config: ClassifierConfig
    summary: dict[str, Any]
    classes: list[str]
    words: list[str]
    rule_lengths: list[int] = []
    calibration: Calibration | None = None
    score_range: tuple[float, float] | None = None

    @property
    def n_machines(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1


def save_classifier(path: PathArg, classifier: Classifier) -> None:
    """Write a newly trained classifier."""
    scorer = classifier.scorer
    if not isinstance(scorer, LinearScorer):
        raise TypeError("only a model of weights can be saved")
    families = [known.family for known in scorer.families]
    manifest = _Manifest(
        config=scorer.config,
        summary=dict(classifier.summary),
        classes=classifier.classes,
        words=scorer.words,
        rule_lengths=[family.k for family in families if isinstance(family, RewritingRules)],
        calibration=classifier.calibration,
        score_range=classifier.score_range,
    )
    arrays: dict[str, NDArray[Any]] = {
        "rarity": scorer.rarity,
        "centre": scorer.centre,
        "overlap": scorer.overlap,
        "bias": scorer.bias,
    }
    word_type = np.int16 if len(scorer.words) <= 2**15 else np.int32
    for known in scorer.families:
        arrays[f"{known.family.name}.features"] = known.features.astype(word_type)
        arrays[f"{known.family.name}.weights"] = known.weights.astype(np.float32)
    save_model(path, KIND, msgspec.to_builtins(manifest), arrays)


def load_classifier(path: PathArg) -> Classifier:
    """Read a classifier of any format."""
    archive = load_model(path, KIND)
    with reading_model(path):
        stored = msgspec.convert(archive.manifest, _Manifest)
        _require(len(stored.classes) > 1 if stored.score_range is None else not stored.classes)
        _require(len(set(stored.words)) == len(stored.words))
        if stored.calibration is not None:
            _require(len(stored.calibration.log_factors) == len(stored.classes))
        scorer: KernelScorer | LinearScorer
        if "support" in archive.arrays:
            lengths = msgspec.convert(archive.manifest["lengths"], list[tuple[int, float]])
            scorer = _kernel_scorer(stored, dict(lengths), archive.arrays, str(path))
        else:
            scorer = _linear_scorer(stored, archive.arrays)
    return Classifier(
        scorer, stored.classes, stored.summary, stored.calibration, stored.score_range
    )


def _linear_scorer(stored: _Manifest, arrays: Arrays) -> LinearScorer:
    _require(set(stored.rule_lengths) <= set(stored.config.lengths))
    families = []
    for family in families_of(stored.config, stored.rule_lengths):
        features = arrays[f"{family.name}.features"].astype(np.int32)
        _require(features.shape[1:] == (family.width,) and (features < len(stored.words)).all())
        weights = _numbers(arrays[f"{family.name}.weights"], len(features), stored.n_machines)
        families.append(FamilyWeights(family, features, weights))
        _require(len(families[-1].table) == len(features))
    return LinearScorer(
        config=stored.config,
        words=stored.words,
        rarity=_rarity(stored, arrays),
        families=families,
        centre=_numbers(arrays["centre"], N_MEASURES),
        overlap=_numbers(arrays["overlap"], N_TERMS, stored.n_machines),
        bias=_numbers(arrays["bias"], stored.n_machines),
    )


def _kernel_scorer(
    stored: _Manifest, lengths: dict[int, float], arrays: Arrays, path: str
) -> KernelScorer:
    n_pairs = len(arrays["support"])
    tokens, offsets = arrays["tokens"].astype(np.int32), arrays["offsets"].astype(np.int64)
    # The compiled loops trust their indices, so a stored model must earn that trust.
    _require(n_pairs > 0 and offsets.shape == (2 * n_pairs + 1,) and tokens.shape == (offsets[-1],))
    _require(offsets[0] == 0 and (offsets[:-1] <= offsets[1:]).all())
    _require(((tokens >= 0) & (tokens < len(stored.words))).all())
    _require(set(lengths) <= set(stored.config.lengths))
    # The texts are gone, but an error about a support pair should still name the file.
    columns = PairCorpus([Pair((), (), path=path)] * n_pairs, tokens, offsets, len(stored.words))
    vocabulary = {word: number for number, word in enumerate(stored.words)}
    return KernelScorer(
        config=stored.config,
        gram=Gram(columns, vocabulary, stored.config, lengths),
        support=_numbers(arrays["support"], n_pairs, stored.n_machines),
        overlap=_numbers(arrays["overlap"], 4, stored.n_machines),
        bias=_numbers(arrays["bias"], stored.n_machines),
        rarity=_rarity(stored, arrays),
    )


def _rarity(stored: _Manifest, arrays: Arrays) -> NDArray[np.float64]:
    return _numbers(arrays["rarity"], len(stored.words) + 1 if stored.config.idf else 0)


def _numbers(array: NDArray[Any], *shape: int) -> NDArray[np.float64]:
    _require(array.shape == shape)
    return array.astype(np.float64)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")
