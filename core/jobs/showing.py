"""Drawing the trees and graphs of a file, with their differences from a gold file marked."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice, repeat
from pathlib import Path
from typing import Any

from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import (
    PathArg,
    check_outputs,
    is_standard_stream,
    open_output,
    suffix,
)
from structkit.core.drawing.dependencies import DependencyDrawing
from structkit.core.drawing.pages import Figure, choose_style, write_figures
from structkit.core.drawing.trees import TreeDrawing
from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll
from structkit.core.formats.kinds import choose_kind
from structkit.core.metrics.brackets import unmatched_brackets
from structkit.core.metrics.tally import MismatchError, paired, require_same_words, unmatched
from structkit.core.structures.amr_tree import AmrTree
from structkit.core.structures.phrase_tree import PhraseTree, unescape_word, without_traces
from structkit.core.structures.sentence import UPOS, XPOS, Sentence

_KINDS = ("conll", "brackets", "amr", "graphs")
_RANGE = re.compile(r"(\d{1,15})\s*(-\s*(\d{0,15}))?", re.ASCII)
_LONGEST_QUOTE = 100


def show_file(
    source: PathArg,
    output: PathArg | None = None,
    *,
    kind: str | None = None,
    style: str | None = None,
    gold: PathArg | None = None,
    select: str | None = None,
    errors_only: bool = False,
    color: bool = False,
) -> dict[str, int]:
    """Draw a file's structures as `text`, `svg` or `html`, and count the figures and errors.

    `select` picks structures by number, as in `1-3,7,20-`. `color` adds terminal colours to text.
    """
    if errors_only and gold is None:
        raise UsageError("--errors-only needs something to compare with.", "Add --gold FILE.")
    if gold is not None and is_standard_stream(gold) and is_standard_stream(source):
        raise UsageError("only one of the files can be stdin.", "Name the other.")
    check_outputs([output], [source, gold])
    style, ranges = choose_style(output, style), _parse_ranges(select or "1-")
    named = gold if gold is not None and is_standard_stream(source) else source
    read, draw = _reader(choose_kind(named, kind or _guess_kind(named), _KINDS))
    tally = {"figures": 0, "errors": 0}

    def figures() -> Iterator[Figure]:
        structures = read(source)
        rows = paired(read(gold), structures) if gold else zip(count(1), repeat(None), structures)
        number = 0
        for number, expected, found in islice(rows, max(last for _, last in ranges)):
            if any(first <= number <= last for first, last in ranges):
                figure = draw(number, found, expected)
                if figure.errors or not errors_only:
                    tally["figures"] += 1
                    tally["errors"] += figure.errors
                    yield figure
        if number == 0:
            raise InputError(source, 1, "the file has nothing to draw.", "Name another file.")
        if number < (wanted := max(first for first, _ in ranges)):
            cause = f"--select asks for number {wanted}, but {source} has only {number}."
            raise UsageError(cause, f"Use numbers from 1 to {number}.")

    try:
        with open_output(output) as stream:
            write_figures(figures(), stream, style, Path(source).name, color)
    except MismatchError as error:
        raise error.in_files(gold, source) from None
    return tally


def _parse_ranges(text: str) -> list[tuple[int, int]]:
    ranges = []
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        first = int(match[1]) if match else 0
        last = int(match[3] or 10**15) if match and match[2] else first
        if not 1 <= first <= last:
            raise UsageError(f"--select {text}: this is no selection.", "Write it like 1-3,7,20-.")
        ranges.append((first, last))
    return ranges


def _guess_kind(path: PathArg) -> str | None:
    """Know the formats that have no suffix of their own."""
    if suffix(path) == ".txt":
        from structkit.core.formats.amr import is_amr

        return "amr" if is_amr(path) else None
    return "graphs" if suffix(path) == ".jsonl" else None


def _reader(kind: str) -> tuple[Callable[[PathArg], Iterable[Any]], Callable[..., Figure]]:
    """Give a format's reader, and what draws a structure given its number and its gold twin."""
    if kind == "conll":
        return read_conll, _dependency_figure
    if kind == "brackets":
        return partial(read_brackets, allow_empty=True), _phrase_figure
    if kind == "amr":
        from structkit.core.formats.amr import read_amr

        return read_amr, _amr_figure
    from structkit.core.jobs.showing_graphs import graph_figure, read_labelled_graphs

    return read_labelled_graphs, graph_figure


def _quote(words: Sequence[str]) -> str:
    text = unescape_word(" ".join(words[:_LONGEST_QUOTE]))
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 1]}…"


def _dependency_figure(number: int, sentence: Sentence, gold: Sentence | None) -> Figure:
    column = XPOS if set(sentence.column(UPOS)) == {"_"} else UPOS
    if gold is not None:
        require_same_words(number, gold, sentence)
    drawing = DependencyDrawing(sentence.tree(column), gold.tree(column) if gold else None)
    errors = len(drawing.gold_arcs()) + len(drawing.gold_tags())
    return Figure(f"{number}. {_quote(sentence.words)}", drawing, errors)


def _phrase_figure(number: int, tree: PhraseTree, gold: PhraseTree | None) -> Figure:
    if gold is None:
        return Figure(f"{number}. {_quote(tree.words)}", TreeDrawing.of_phrases(tree))
    gold, tree = without_traces(gold), without_traces(tree)
    if tree.words:
        require_same_words(number, gold, tree)
    missed, spurious = unmatched_brackets(gold, tree)
    tags = enumerate(zip(gold.tags, tree.tags, strict=False))
    gold_tags = {word: expected for word, (expected, found) in tags if expected != found}
    missing = [
        f"missing {label}: {_quote(gold.words[start:end])}"
        for label, start, end in (gold.brackets[index] for index in missed)
    ]
    drawing = TreeDrawing.of_phrases(tree, set(spurious), gold_tags)
    errors = len(missed) + len(spurious) + len(gold_tags)
    return Figure(f"{number}. {_quote(gold.words)}", drawing, errors, missing)


def _amr_figure(number: int, graph: AmrTree, gold: AmrTree | None) -> Figure:
    caption = f"{number}. {_quote([graph.sentence or graph.metadata.get('id', '')])}"
    if gold is None:
        return Figure(caption, TreeDrawing.of_amr(graph))
    expected, found = _amr_edges(gold), _amr_edges(graph)
    spurious = unmatched(found, expected.values())
    missing = [f"missing {' '.join(expected[i])}" for i in unmatched(expected, found.values())]
    drawing = TreeDrawing.of_amr(graph, set(spurious))
    return Figure(caption, drawing, len(spurious) + len(missing), missing)


def _amr_edges(graph: AmrTree) -> dict[int, tuple[str, ...]]:
    """Name each node's edge by its concepts, so that variables and inversion do not matter."""
    edges: dict[int, tuple[str, ...]] = {0: ("top", graph.nodes[0].value)}
    for index, node in enumerate(graph.nodes[1:], 1):
        head = graph.nodes[node.parent].value
        inverted = node.role.endswith("-of") and node.role != ":consist-of"
        edges[index] = (
            (node.value, node.role[:-3], head) if inverted else (head, node.role, node.value)
        )
    return edges
