import numpy as np
from numpy.typing import NDArray

def choose_cells(
    scores: NDArray[np.float32],
    words: NDArray[np.int64],
    cells: NDArray[np.int64],
    labels: NDArray[np.int64],
    best: NDArray[np.int64],
) -> None: ...
