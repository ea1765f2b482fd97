"""Batches to decode, from any format, with the columns that a model reads as features."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from structkit.core.base.errors import InputError, UsageError, suggest
from structkit.core.base.files import PathArg, read_lines
from structkit.core.base.parallel import batched_by_size
from structkit.core.encodings.tag_features import ABSENT
from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll
from structkit.core.formats.documents import file_id, read_documents, read_text_document
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import Column, indices
from structkit.core.structures.phrase_tree import without_traces
from structkit.core.structures.running_text import Document
from structkit.core.structures.sentence import LabelledSentence, Sentence
from structkit.core.tagger.model import Model
from structkit.core.tagger.schema import CONLL_COLUMNS, TREE_TAG, UNIVERSAL_TAGS

RUNNING_TEXT = ("text", "documents")
"""The formats that the splitter reads."""
_NAME_THE_COLUMNS = "Name its columns with `feature_columns=`, or train a model without `features`."


@dataclass(frozen=True, slots=True)
class InputSentence:
    """A sentence that is already split into words, and the `line` on which it starts.

    `columns` has what a model may read as features, such as `upos`, with a cell for each word. All
    sentences of a file must have the same ones. `rows` are set if it came from CoNLL, and
    `label_rows` if it came from a label file.
    """

    words: list[str]
    line: int
    columns: dict[str, list[str]]
    rows: Sentence | None = None
    label_rows: LabelledSentence | None = None

    @property
    def layout(self) -> tuple[str, ...]:
        """The names of its CoNLL file's columns, if it came from one."""
        return self.rows.columns if self.rows else ()


@dataclass(frozen=True, slots=True)
class Input:
    """A file to decode, and its format."""

    path: PathArg
    file_format: str


def read_batches(
    inputs: Sequence[Input],
    model: Model,
    feature_columns: Sequence[str] = (),
    line_by_line: bool = False,
) -> Iterator[Batch]:
    """Yield the files' sentences. With `line_by_line`, no line is read before it is needed."""
    number = 1
    for is_running, group in groupby(inputs, lambda source: source.file_format in RUNNING_TEXT):
        files = list(group)
        if is_running:  # neighbouring files of text share batches
            streams = [(files[0], _split_running_text(files, model, line_by_line))]
        else:
            is_alone = len(inputs) == 1
            streams = [
                (file, _read_tokenised(file, model, line_by_line, is_alone)) for file in files
            ]
        for file, batches in streams:
            for batch in _with_features(batches, file, model, feature_columns):
                yield replace(batch, first_number=number)
                number += len(batch)


def _split_running_text(inputs: list[Input], model: Model, line_by_line: bool) -> Iterator[Batch]:
    """Split running text. Small documents share a batch, unless each must be answered at once."""
    documents = (document for source in inputs for document in _documents(source, line_by_line))
    if line_by_line:
        for document in documents:
            yield from model.splitter.split([document], model.scorer.batch_words)
    else:
        yield from model.splitter.split(documents, model.scorer.batch_words)


def _documents(source: Input, line_by_line: bool) -> Iterable[Document]:
    if source.file_format == "documents":
        return read_documents(source.path, line_by_line=line_by_line)
    if line_by_line:
        return (Document([line]) for line in read_lines(source.path, keep_ends=True))
    return [read_text_document(source.path)]


def _read_tokenised(
    source: Input, model: Model, line_by_line: bool, is_alone: bool
) -> Iterator[Batch]:
    """Read sentences that are already split. One file among several is marked as a document."""
    sentences = SENTENCE_READERS[source.file_format](source.path, bool(model.schema.features))
    document = Document((), file_id(source.path))
    for batch in gather_batches(sentences, 1 if line_by_line else model.scorer.batch_words):
        opens = batch.first_number == 1 and not is_alone
        yield replace(batch, document=document, opens_document=opens)


def gather_batches(sentences: Iterable[InputSentence], batch_words: int) -> Iterator[Batch]:
    """Gather sentences into batches of about so many words."""
    number = 1
    # Files that were joined may declare different columns, which cannot share a table.
    for _, alike in groupby(sentences, lambda sentence: sentence.layout):
        for gathered in batched_by_size(alike, lambda sentence: len(sentence.words), batch_words):
            yield _batch_of(gathered, number)
            number += len(gathered)


def _batch_of(sentences: list[InputSentence], first_number: int) -> Batch:
    columns = {
        name: Column.of([cell for sentence in sentences for cell in sentence.columns[name]])
        for name in sentences[0].columns
    }
    return replace(
        Batch.of([sentence.words for sentence in sentences]),
        lines=indices(sentence.line for sentence in sentences),
        columns=columns,
        rows=[sentence.rows for sentence in sentences if sentence.rows] or None,
        label_rows=[sentence.label_rows for sentence in sentences if sentence.label_rows] or None,
        first_number=first_number,
    )


def _from_conll(path: PathArg, with_columns: bool) -> Iterator[InputSentence]:
    wanted = CONLL_COLUMNS if with_columns else {}
    for sentence in read_conll(path, need_trees=False):
        columns = {name: sentence.column(index) for name, index in wanted.items()}
        yield InputSentence(sentence.words, sentence.line, columns, sentence)


def _from_brackets(path: PathArg, with_columns: bool) -> Iterator[InputSentence]:
    for tree in map(without_traces, read_brackets(path)):
        if not tree.words:
            raise InputError(path, tree.line, "this tree holds only traces.", "Remove it.")
        yield InputSentence(tree.words, tree.line, {TREE_TAG: tree.tags} if with_columns else {})


def _from_labels(path: PathArg, with_columns: bool) -> Iterator[InputSentence]:
    from structkit.core.formats.labels import read_labels

    for rows in read_labels(path, need_labels=False, keep_all=True):
        # The labels may be missing, and a feature last.
        cells = [*rows.features, rows.labels] if with_columns else []
        columns = {f"column{i}": column for i, column in enumerate(cells, 1)}
        yield InputSentence(rows.words, rows.line, columns, label_rows=rows)


def _from_tokens(path: PathArg, with_columns: bool) -> Iterator[InputSentence]:
    from structkit.core.formats.tokens import read_tokens

    for sentence in read_tokens(path):
        yield InputSentence(sentence.words, sentence.line, {})


SENTENCE_READERS: dict[str, Callable[[PathArg, bool], Iterator[InputSentence]]] = {
    "conll": _from_conll,
    "brackets": _from_brackets,
    "labels": _from_labels,
    "tokens": _from_tokens,
}
"""A reader for each format that is already split into words.

It takes a path, and whether the model reads any of the input's columns as features. Each wraps a
reader of `core/formats`, which lies in a lower layer and cannot import `InputSentence`.
"""


def _with_features(
    batches: Iterator[Batch], file: Input, model: Model, named: Sequence[str]
) -> Iterator[Batch]:
    """Yield each batch with just the model's features, under the model's names for them."""
    features = model.schema.features
    if named and len(named) != len(features):
        cause = f"`feature_columns=` names {len(named)}, but the model reads {len(features)}."
        raise UsageError(cause, f"The model's features are: {', '.join(features) or 'none'}.")
    columns = named or [_source_column(name, file.file_format, model) for name in features]
    sources = dict(zip(features, columns, strict=True))
    for number, batch in enumerate(batches):
        if number == 0:
            _check_features(batch, sources, file.path, model, is_named=bool(named))
        renamed = {feature: batch.columns[source] for feature, source in sources.items()}
        yield replace(batch, columns=renamed)


def _source_column(feature: str, file_format: str, model: Model) -> str:
    """Return the column of a format that holds a feature. This depends on no file's contents.

    A label file has the features in the model's order. Tags from another format are UPOS if all
    the tags that the model knows are universal ones, and else XPOS.
    """
    schema = model.schema
    if file_format == "labels":
        order = schema.columns if set(schema.features) <= set(schema.columns) else schema.features
        return f"column{order.index(feature) + 1}"
    if file_format == "conll" and feature not in CONLL_COLUMNS:
        known = set(model.lexicon.vocabulary.features[feature]) - {"_"}
        return "upos" if known <= UNIVERSAL_TAGS else "xpos"
    if file_format == "brackets" and feature not in ("lemma", "feats"):
        return TREE_TAG
    return feature


def _check_features(
    batch: Batch, sources: dict[str, str], path: PathArg, model: Model, is_named: bool
) -> None:
    """Refuse a column that is missing or, unless the user named it, mostly strange to the model."""
    line = int(batch.lines[0])
    for feature, source in sources.items():
        known = set(model.lexicon.vocabulary.features[feature]) - {"_"}
        reads = f"the model reads '{feature}' (values such as {', '.join(sorted(known)[:5])})"
        if source not in batch.columns and is_named:
            cause = f"this file has no column '{source}'."
            raise InputError(path, line, cause, suggest(source, batch.columns))
        if source not in batch.columns:
            raise InputError(path, line, f"{reads}, which this file lacks.", _NAME_THE_COLUMNS)
        column = batch.columns[source]
        is_strange = column.holds(known.__contains__).mean() < _least_known(feature, source)
        if is_strange and not is_named and set(column.values) != {ABSENT}:
            cause = f"{reads}, but the file's {source} has others, such as {column.values[0]}."
            raise InputError(path, line, cause, _NAME_THE_COLUMNS)


def _least_known(feature: str, source: str) -> float:
    """Return the share of known values that confirms a column; one is enough under its own name."""
    return 1e-9 if feature == source else 0.5
