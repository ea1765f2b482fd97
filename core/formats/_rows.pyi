import numpy as np
from numpy.typing import NDArray

def join_sentences(
    columns: list[list[str]], lengths: NDArray[np.int64], other_lines: list[list[tuple[int, str]]]
) -> str: ...
