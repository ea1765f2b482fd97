import numpy as np
from numpy.typing import NDArray

def best_labels(scores: NDArray[np.float32]) -> NDArray[np.int64]: ...
def best_cells(
    by_attribute: list[NDArray[np.float32]],
    choice_of_word: NDArray[np.int64],
    choices: NDArray[np.int64],
    labels: NDArray[np.int64],
) -> NDArray[np.int64]: ...
