import numpy as np
from numpy.typing import NDArray

def attend(
    queries: NDArray[np.float32],
    table: NDArray[np.float32],
    entries: NDArray[np.int64],
    scale: float,
    bias: NDArray[np.float32],
    weights: NDArray[np.float32],
    mixed: NDArray[np.float32],
) -> None: ...
