"""Which format each of `decode`'s outputs gets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, suffix
from structkit.core.base.reporting import Reporter
from structkit.core.formats.kinds import kind_by_suffix
from structkit.core.structures.batch import Batch
from structkit.core.structures.sentence import STANDARD_COLUMNS
from structkit.core.tagger.heads import TREE_HEADS
from structkit.core.tagger.model import Request
from structkit.core.tagger.outputs.conll import conll_table
from structkit.core.tagger.outputs.context import WriterContext
from structkit.core.tagger.prediction import Annotation
from structkit.core.tagger.schema import Schema

_CONTENTS = {
    "conll": "CoNLL-U",
    "brackets": "brackets",
    "labels": "label rows",
    "json": "JSON Lines",
}
"""What messages call each format of `WRITERS`. A suffix chooses only among those listed here."""


@dataclass(frozen=True, slots=True)
class Output:
    """A format to write, and where; None is stdout."""

    file_format: str
    path: PathArg | None


def choose_outputs(
    schema: Schema,
    output: PathArg | None,
    paths_by_format: dict[str, PathArg | None],
    scored_trees: list[str],
    request: Request,
    reporter: Reporter,
) -> list[Output]:
    """Return what to write, and refuse trees that the model does not predict.

    `paths_by_format` comes from options such as `output_json`. `output` takes its format from its
    suffix, or else from the model; if no path is given at all, stdout does. `scored_trees` names
    the kinds of tree that have a gold file.
    """
    outputs = [Output(name, path) for name, path in paths_by_format.items() if path is not None]
    wanted = _format_by_suffix(output)
    for name, head in TREE_HEADS.items():
        is_needed = name in scored_trees or paths_by_format[head.file_format] is not None
        # Any model's annotation fits CoNLL-U, but brackets need phrases.
        is_needed |= wanted == head.file_format == "brackets"
        if is_needed and name not in schema.main_layers:
            remedy = f"Leave out the {name} outputs; `structkit info` lists a model's tasks."
            raise UsageError(f"this model does not predict {name} trees.", remedy)
    if output is not None or not outputs:
        outputs.append(Output(wanted or _default_format(schema, request), output))

    for each in outputs:
        if (by_suffix := _format_by_suffix(each.path)) and by_suffix != each.file_format:
            got, expected = _CONTENTS[each.file_format], _CONTENTS[by_suffix]
            reporter.warn(f"{each.path} gets {got}, although its suffix is for {expected}.")
    detailed = {"json", *(TREE_HEADS[name].file_format for name in schema.main_layers)}
    if request.is_detailed and not any(each.file_format in detailed for each in outputs):
        reporter.warn("this output holds no alternatives or confidences; add `output_json=`.")
    return outputs


def with_same_columns(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass the batches on, and refuse any whose CoNLL columns differ from the first one's."""
    first = None
    for batch in batches:
        columns = batch.rows[0].columns if batch.rows else STANDARD_COLUMNS
        first = first or columns
        if columns != first:
            cause = (
                f"the inputs have different columns: {' '.join(first)}, and {' '.join(columns)}."
            )
            raise UsageError(cause, "Decode each kind of file to an output of its own.")
        yield batch


def warn_of_left_out_columns(
    annotations: Iterable[Annotation], context: WriterContext, reporter: Reporter
) -> Iterator[Annotation]:
    """Pass the annotations on, and say once which predicted columns a CoNLL-U Plus file lacks."""
    checked: set[tuple[str, ...]] = {STANDARD_COLUMNS}
    for annotation in annotations:
        rows = annotation.batch.rows
        if rows and rows[0].columns not in checked:
            checked.add(rows[0].columns)
            if left_out := conll_table(annotation, context).left_out():
                names = ", ".join(STANDARD_COLUMNS[index] for index in sorted(left_out))
                remedy = "add to the input's columns, or use `output_json=`"
                reporter.warn(f"global.columns has no place for the predicted {names}; {remedy}.")
        yield annotation


def _default_format(schema: Schema, request: Request) -> str:
    trees = {TREE_HEADS[name].file_format for name in schema.main_layers}
    if trees:
        return "conll" if "conll" in trees else "brackets"
    if request.is_detailed:
        return "json"
    return "conll" if schema.is_from_treebanks else "labels"


def _format_by_suffix(path: PathArg | None) -> str | None:
    if suffix(path or "") in (".jsonl", ".json"):
        return "json"
    file_format = kind_by_suffix(path or "")
    return file_format if file_format in _CONTENTS else None
