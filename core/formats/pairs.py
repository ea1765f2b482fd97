"""Sentence pairs from tables, RTE XML or JSON Lines."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile

from structkit.core.base.errors import InputError, UsageError, suggest
from structkit.core.base.files import PathArg, read_lines, suffix
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats.json_records import Record, read_records
from structkit.core.formats.pair_columns import (
    Columns,
    check_one_reading,
    clean_label,
    find_columns,
    parse_columns,
)
from structkit.core.formats.pair_tables import read_pair_table
from structkit.core.formats.rte import read_rte, with_declared_charset
from structkit.core.structures.pair import Pair
from structkit.core.structures.typed_graph import Place

FORMATS = ("tsv", "csv", "msrp", "rte", "jsonl")
_BY_SUFFIX = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".csv": "csv",
    ".xml": "rte",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_EXAMPLE = 'Write one object a line, as in {"source": "a b", "target": "b a"}.'


def read_pairs(
    path: PathArg,
    format: str | None = None,
    columns: Columns | None = None,
    reporter: Reporter = SILENT,
) -> Iterator[Pair]:
    """Stream a file's pairs. Its format goes by its suffix, or else by how it starts.

    `columns` picks the source, the target and optionally the label: by name, or in a table by
    number from 1.
    """
    if format not in (None, *FORMATS):
        raise UsageError(f"unknown format '{format}'.", suggest(str(format), FORMATS))
    names = parse_columns(columns)
    format = format or _BY_SUFFIX.get(suffix(path))
    if format == "jsonl":
        return _read_json(read_records(path), str(path), names)
    if format in (None, "rte"):
        path = with_declared_charset(path)
    rest = dropwhile(lambda line: not line[1].strip(" "), read_lines(path))
    if (first := next(rest, None)) is None:
        return iter(())
    lines, start = chain([first], rest), first[1].lstrip()
    is_markup = start.startswith(("<?xml", "<!", "<entailment-corpus", "<pair"))
    if format == "rte" or (format is None and is_markup):
        return read_rte(lines, str(path))
    if format is None and re.match(r'\{\s*"', start):
        texts = ((n, text.strip().lstrip("\ufeff")) for n, text in lines if text.strip())
        records = (Record(i, Place(str(path), n), text) for i, (n, text) in enumerate(texts))
        return _read_json(records, str(path), names)
    if format is None and re.match(r'[\[{]\s*$|\[\s*\{\s*("|$)', start):
        raise InputError(path, first[0], "this seems to be a JSON document.", "Use --from jsonl.")
    return read_pair_table(lines, str(path), format == "csv", names, reporter)


def _read_json(
    records: Iterable[Record], path: str, columns: Sequence[str] | None
) -> Iterator[Pair]:
    for record in records:
        line = record.place.line
        if not isinstance(fields := record.value(), dict):
            raise InputError(path, line, "this record is not a JSON object.", _EXAMPLE)
        keys, values = list(fields), list(fields.values())
        if (found := find_columns(keys, columns)) is None:
            wanted = " and ".join(f"'{name}'" for name in columns or ("source", "target"))
            cause = f"the object needs the keys {wanted}, but has {keys[:8]}."
            raise InputError(path, line, cause, "Add them, or name yours with --columns.")
        check_one_reading(keys, columns, found, path, line)
        for side in found[:2]:
            if not _is_sentence(values[side]):
                cause = f"'{keys[side]}' is neither a string nor a list of strings."
                raise InputError(path, line, cause, _EXAMPLE)
        source, target = values[found[0]], values[found[1]]
        label = values[found[2]] if len(found) > 2 else None
        if isinstance(label, list | dict):
            cause = f"'{keys[found[2]]}' is not a single value."
            raise InputError(path, line, cause, "Give a string, a number, true or false.")
        label = _label_text(label)
        if _SURROGATE.search("".join([*source, *target, label or ""])):
            cause = "the text holds half of a Unicode pair."
            raise InputError(path, line, cause, "Complete or remove the \\u escape.")
        yield Pair(source, target, label, path, line)


def _label_text(value: object) -> str | None:
    if isinstance(value, str | None):
        return clean_label(value)
    if isinstance(value, float) and math.isnan(value):  # how Python writes a missing number
        return None
    return json.dumps(value).removesuffix(".0")


def _is_sentence(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and all(isinstance(token, str) for token in value)
    )
