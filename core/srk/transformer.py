"""The kernel as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from structkit.core.srk.config import KernelConfig, Method, parse_lengths
from structkit.core.srk.gram import Gram
from structkit.core.srk.kernel import Lengths, as_pairs


class StringRewritingKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn (source, target) pairs into their kernel values with the pairs seen by `fit`.

    Follow it with an estimator that takes `kernel="precomputed"`. The parameters are those of
    `gram_matrix`, but it normalises by default, as an SVM needs.
    """

    def __init__(
        self,
        k: Lengths = "1-4",
        lam: float = 1,
        *,
        normalize: bool = True,
        lowercase: bool = True,
        stem: bool = False,
        chars: bool = False,
        method: Method = "auto",
        threads: int | None = None,
    ) -> None:
        self.k = k
        self.lam = lam
        self.normalize = normalize
        self.lowercase = lowercase
        self.stem = stem
        self.chars = chars
        self.method = method
        self.threads = threads

    def fit(self, X: Iterable[Any], y: object = None) -> Self:
        settings = {**self.get_params(), "k": parse_lengths(self.k)}
        del settings["threads"]
        self.gram_ = Gram.of(as_pairs(X, "X"), KernelConfig(**settings))
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.gram_.matrix(as_pairs(X, "X"), self.threads)

    def fit_transform(self, X: Iterable[Any], y: object = None) -> NDArray[np.float64]:
        return self.fit(X).gram_.matrix(threads=self.threads)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([f"pair{i}" for i in range(len(self.gram_.columns))], object)
