import numpy as np
from numpy.typing import NDArray

def evaluate(
    row_tokens: NDArray[np.int32],
    row_offsets: NDArray[np.int64],
    rows: NDArray[np.int64],
    column_tokens: NDArray[np.int32],
    column_offsets: NDArray[np.int64],
    columns: NDArray[np.int64],
    k: int,
    lam: float,
) -> NDArray[np.float64]: ...
