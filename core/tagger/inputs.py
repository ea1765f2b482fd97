"""Sentences to decode, from any format, with the columns that a model reads as features."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines
from structkit.core.encodings.tag_features import ABSENT
from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll
from structkit.core.formats.labels import read_labels
from structkit.core.formats.tokens import read_tokens
from structkit.core.structures.phrase_tree import without_traces
from structkit.core.tagger.model import Model
from structkit.core.tagger.schema import CONLL_COLUMNS, TREE_TAG, Example

_SAMPLE = 100


def read_examples(path: PathArg, kind: str, model: Model) -> Iterator[Example]:
    """Yield each sentence. A CoNLL sentence rides along, to be written back with its parse."""
    needed = model.schema.features
    examples = _read(path, kind, model, bool(needed))
    if not needed:
        yield from examples
        return
    sample = list(islice(examples, _SAMPLE))
    sources = {name: _source_column(name, sample, model, path) for name in needed if sample}
    for example in chain(sample, examples):
        example.columns = {name: example.columns[source] for name, source in sources.items()}
        yield example


def _read(path: PathArg, kind: str, model: Model, with_columns: bool) -> Iterator[Example]:
    if kind == "brackets":
        for tree in map(without_traces, read_brackets(path)):
            if not tree.words:
                raise InputError(path, tree.line, "this tree holds only traces.", "Remove it.")
            yield Example(tree.words, {TREE_TAG: tree.tags})
    elif kind == "labels":
        for rows in read_labels(path, need_labels=False):
            columns = [*rows.features, rows.labels]  # the labels may be missing, and a feature last
            yield Example(rows.words, {f"column{i}": c for i, c in enumerate(columns, 1)})
    elif kind == "conll":
        for sentence in read_conll(path, need_trees=False):
            wanted = CONLL_COLUMNS.items() if with_columns else ()
            yield Example(
                sentence.words, {name: sentence.column(i) for name, i in wanted}, sentence
            )
    else:
        split = read_tokens(path) if kind == "tokens" else model.splitter.split(read_lines(path))
        yield from (Example(sentence.words, {}, sentence) for sentence in split)


def _source_column(name: str, sample: list[Example], model: Model, path: PathArg) -> str:
    """Find a feature's column: by its name, or else the one whose values the model knows best."""
    known = set(model.lexicon.vocabulary.features[name]) - {"_"}

    def familiarity(column: str) -> float:
        values = list(_values(sample, column))
        return sum(value in known for value in values) / len(values)

    columns = sample[0].columns
    if name in columns and (familiarity(name) > 0 or set(_values(sample, name)) == {ABSENT}):
        return name
    best = max(columns, key=familiarity, default=None)
    if best is None or familiarity(best) < 0.5:
        examples = ", ".join(sorted(known)[:5])
        cause = f"the model reads '{name}' (values such as {examples}), which this file lacks."
        remedy = "Give a file with that column, or train a model without `features`."
        raise InputError(path, None, cause, remedy)
    return best


def _values(sample: Iterable[Example], column: str) -> Iterator[str]:
    return (value for example in sample for value in example.columns[column])
