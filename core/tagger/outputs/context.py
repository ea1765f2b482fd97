"""What a writer needs beside the annotation."""

import re
from dataclasses import dataclass

from structkit.core.tagger.model import Model
from structkit.core.tagger.prediction import Unsolved

UNSOLVED_COMMENT = re.compile(r"# constraints = (infeasible|unknown)$")


@dataclass(frozen=True, slots=True)
class WriterContext:
    """The model whose heads write the columns, and the user's options for CoNLL-U.

    `offsets` adds each token's place in the text. `overwrite` replaces the input's own lemmas and
    features. `joins_files` says that several inputs go into each output.
    """

    model: Model
    offsets: bool = False
    overwrite: bool = False
    joins_files: bool = False


def unsolved_comment(unsolved: Unsolved) -> str:
    """Return the line that marks a sentence which was labelled without its rules."""
    return f"# constraints = {unsolved.status}"
