"""Annotations as label rows, among the other lines of the label file that they came from."""

from collections.abc import Iterator
from dataclasses import replace

from structkit.core.encodings.syntax import TASK_SEPARATOR, join_tasks
from structkit.core.structures.sentence import LabelledSentence
from structkit.core.tagger.outputs.context import UNSOLVED_COMMENT, WriterContext, unsolved_comment
from structkit.core.tagger.prediction import Annotation


def as_labels(annotation: Annotation, context: WriterContext) -> str:
    """Return a row for each word, with the model's columns and then its labels, joined."""
    from structkit.core.formats.labels import format_labels

    schema, label_rows = context.model.schema, annotation.batch.label_rows
    tasks, marker = schema.main_label_tasks, schema.marker
    if marker and not schema.layers:
        marker = TASK_SEPARATOR.join(marker.split(TASK_SEPARATOR)[: len(tasks)])
    names = [name for name in schema.columns if name in annotation.columns]
    # Marker rows have no place for an index, and joined files may differ in index and header.
    keeps_layout = marker is None and not context.joins_files
    texts = []
    for number, prediction in enumerate(annotation.predictions()):
        features = [prediction.columns[name] for name in names]
        labels = join_tasks([prediction.columns[name] for name in tasks])
        sentence = LabelledSentence(prediction.words, features, labels, marker)
        if label_rows:
            sentence = _in_place_of(label_rows[number], sentence, names, keeps_layout)
        if prediction.unsolved:
            comment = unsolved_comment(prediction.unsolved)
            sentence = replace(sentence, before=(*sentence.before, comment))
        texts.append(format_labels(sentence))
    return "".join(texts)


def _in_place_of(
    given: LabelledSentence, predicted: LabelledSentence, names: list[str], keeps_layout: bool
) -> LabelledSentence:
    """Add the input's comments and document starts, and with `keeps_layout` its index and header.

    `names` are those of the predicted sentence's feature columns.
    """

    def kept(lines: tuple[str | list[str], ...]) -> Iterator[str | list[str]]:
        for line in lines:
            if isinstance(line, list):
                if keeps_layout:
                    yield _headings(line, given, names)
            elif not UNSOLVED_COMMENT.match(line):  # that was about an earlier run's labels
                yield line

    index = given.index if keeps_layout else None
    before, after = tuple(kept(given.before)), tuple(kept(given.after))
    return replace(predicted, index=index, before=before, after=after)


def _headings(header: list[str], given: LabelledSentence, names: list[str]) -> list[str]:
    """Return the input's headings if the model writes as many columns, and else the model's."""
    n_leading = 1 if given.index is None else 2
    leading, others = header[:n_leading], header[n_leading:]
    if len(given.features) == len(names) and len(others) > len(names):
        return [*leading, *others[: len(names)], others[-1]]  # any notes' headings lie between
    return [*leading, *names, "label"]
