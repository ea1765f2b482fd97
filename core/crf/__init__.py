"""Typed graph CRFs under hard logic constraints.

`structkit.core.crf.pystruct` offers pystruct's classes on top of these.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from structkit.core.formats.graphs import write_graphs

if TYPE_CHECKING:
    from structkit.core.crf.estimator import CRF, solve_scores
    from structkit.core.crf.prediction import Prediction

__all__ = ["CRF", "Prediction", "solve_scores", "write_graphs"]


def __getattr__(name: str) -> object:
    """Load the estimator on first use: scikit-learn takes longer to import than many a job."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimator"), name)
