"""Sentence pairs from tables, RTE XML or JSON Lines."""

from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile
from typing import Any

import msgspec

from structkit.core.base.errors import InputError, UsageError, suggest
from structkit.core.base.files import PathArg, read_lines, suffix
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats.pair_tables import Lines, clean_label, find_columns, read_pair_table
from structkit.core.formats.rte import read_rte, with_declared_charset
from structkit.core.structures.pair import Pair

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
_EXAMPLE = 'Write one object a line, as in {"source": "a b", "target": "b a"}.'


def read_pairs(
    path: PathArg,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    reporter: Reporter = SILENT,
) -> Iterator[Pair]:
    """Stream a file's pairs. Its format goes by its suffix, or else by how it starts.

    `columns` picks the source, the target and optionally the label: by name, or in a table by
    number from 1.
    """
    if format not in (None, *FORMATS):
        raise UsageError(f"unknown format '{format}'.", suggest(str(format), FORMATS))
    if columns is not None and (len(columns) not in (2, 3) or len(set(columns)) < len(columns)):
        cause = f"--columns {','.join(columns)}: two or three different columns are needed."
        raise UsageError(cause, "Write SOURCE,TARGET or SOURCE,TARGET,LABEL.")
    format = format or _BY_SUFFIX.get(suffix(path))
    if format in (None, "rte"):
        path = with_declared_charset(path)
    rest = dropwhile(lambda line: not line[1].strip(" "), read_lines(path))
    if (first := next(rest, None)) is None:
        return iter(())
    lines, start = chain([first], rest), first[1].lstrip()
    is_markup = start.startswith(("<?xml", "<!", "<entailment-corpus", "<pair"))
    if format == "rte" or (format is None and is_markup):
        return read_rte(lines, str(path))
    if format == "jsonl" or (format is None and start.replace(" ", "").startswith('{"')):
        return _read_json_lines(lines, str(path), columns)
    return read_pair_table(lines, str(path), format == "csv", columns, reporter)


def _read_json_lines(lines: Lines, path: str, columns: Sequence[str] | None) -> Iterator[Pair]:
    for number, text in lines:
        if not text.strip():
            continue
        try:
            record = msgspec.json.decode(text.lstrip("\ufeff"), type=dict[str, Any])
        except (msgspec.MsgspecError, RecursionError) as error:
            cause = f"this line is not one JSON object ({error})."
            raise InputError(path, number, cause, _EXAMPLE) from None
        keys, values = list(record), list(record.values())
        if (found := find_columns(keys, columns)) is None:
            wanted = " and ".join(f"'{name}'" for name in columns or ("source", "target"))
            cause = f"the object needs the keys {wanted}, but has {keys[:8]}."
            raise InputError(path, number, cause, "Add them, or name yours with --columns.")
        for side in found[:2]:
            if not _is_sentence(values[side]):
                cause = f"'{keys[side]}' is neither a string nor a list of strings."
                raise InputError(path, number, cause, _EXAMPLE)
        label = values[found[2]] if len(found) > 2 else None
        if isinstance(label, list | dict):
            cause = f"'{keys[found[2]]}' is not a single value."
            raise InputError(path, number, cause, "Give a string, a number, true or false.")
        if not isinstance(label, str | None):
            label = msgspec.json.encode(label).decode().removesuffix(".0")
        yield Pair(values[found[0]], values[found[1]], clean_label(label), path, number)


def _is_sentence(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and all(isinstance(token, str) for token in value)
    )
