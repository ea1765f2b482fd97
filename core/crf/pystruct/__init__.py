"""pystruct's models and learners, so that a script ports by changing its imports.

`from pystruct.models import ChainCRF` becomes `from structkit.core.crf.pystruct import ChainCRF`;
`structkit.core.crf.pystruct.models` and `.learners` work too.
"""

from structkit.core.crf.pystruct.learners import FrankWolfeSSVM, OneSlackSSVM, StructuredPerceptron
from structkit.core.crf.pystruct.models import (
    ChainCRF,
    EdgeFeatureGraphCRF,
    GraphCRF,
    NodeTypeEdgeFeatureGraphCRF,
    UnsolvedError,
)

__all__ = [
    "ChainCRF",
    "EdgeFeatureGraphCRF",
    "FrankWolfeSSVM",
    "GraphCRF",
    "NodeTypeEdgeFeatureGraphCRF",
    "OneSlackSSVM",
    "StructuredPerceptron",
    "UnsolvedError",
]
