"""Check and measure the arrays in pystruct's X and Y."""

from typing import Any

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.structures.factor_graph import Indices


def as_labels(y: Any) -> Indices:
    flat = np.ravel(y)
    if flat.dtype.kind == "O":
        flat = np.array(flat.tolist())
    if flat.dtype.kind not in "biuf" or (flat.dtype.kind == "f" and (flat % 1 != 0).any()):
        remedy = "Number them from 0, or use structkit.core.crf.CRF, which takes names."
        raise UsageError("the labels are not whole numbers.", remedy)
    return flat.astype(np.int64)


def unpacked(x: Any, *parts: str) -> Any:
    if n_rows(x) != len(parts):
        cause = f"a graph has {n_rows(x)} parts, but this model takes {len(parts)}."
        raise UsageError(cause, f"Give ({', '.join(parts)}).")
    return x


def n_columns(rows: Any) -> int:
    """Edges without features have one, a constant. The parser names a ragged row."""
    if rows is None:
        return 1
    shape = (
        rows.shape if getattr(rows, "ndim", 0) > 1 else (1, *np.shape(rows[0] if len(rows) else []))
    )
    if len(shape) != 2:
        raise UsageError("features are not a matrix.", "Give one row for each node or edge.")
    return int(shape[1])


def n_rows(array: Any) -> int:
    return 0 if array is None else int(array.shape[0] if hasattr(array, "shape") else len(array))
