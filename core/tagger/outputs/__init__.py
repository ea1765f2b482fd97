"""An annotated batch as text, in each of the formats that `decode` writes."""

from collections.abc import Callable

from structkit.core.tagger.outputs.brackets import as_brackets
from structkit.core.tagger.outputs.conll import as_conll
from structkit.core.tagger.outputs.context import WriterContext
from structkit.core.tagger.outputs.labels import as_labels
from structkit.core.tagger.outputs.records import as_json
from structkit.core.tagger.prediction import Annotation

WRITERS: dict[str, Callable[[Annotation, WriterContext], str]] = {
    "conll": as_conll,
    "brackets": as_brackets,
    "labels": as_labels,
    "json": as_json,
}
"""For each format, a function that returns the text of one batch.

`jobs/decoding_outputs.py` chooses among them, and must list each one too.
"""
