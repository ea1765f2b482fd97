"""Annotations as CoNLL-U, with any alternatives as copies of their sentence."""

import re
from collections.abc import Iterator
from dataclasses import replace

from structkit.core.formats.conll import format_conll
from structkit.core.formats.conll_table import ConllTable
from structkit.core.structures.sentence import MISC, Sentence
from structkit.core.tagger.heads.dependency import DependencyHead
from structkit.core.tagger.outputs.context import UNSOLVED_COMMENT, WriterContext, unsolved_comment
from structkit.core.tagger.prediction import Annotation, Confidence, Ranked

_DEPENDENCY = DependencyHead.layer_name
_SENTENCE_ID = re.compile(r"# *sent_id *=")
_OPENS_A_PART = re.compile(r"# *(newpar\b|newdoc\b|global\.)", re.IGNORECASE)


def conll_table(annotation: Annotation, context: WriterContext) -> ConllTable:
    """Put the predicted columns into the sentences as they were read; all else stays."""
    table = ConllTable(annotation.batch, context.offsets, context.overwrite)
    for head in context.model.heads:
        head.write_conll(annotation, table)
    comments = {number: unsolved_comment(why) for number, why in annotation.unsolved.items()}
    table.replace_comments(UNSOLVED_COMMENT, comments)
    if _DEPENDENCY in annotation.confidence:
        table.written.add(MISC)
    return table


def conll_sentences(annotation: Annotation, context: WriterContext) -> list[Sentence]:
    """Return each sentence with its best annotation, and with its tree's confidence if known."""
    sentences = conll_table(annotation, context).sentences()
    if _DEPENDENCY in annotation.confidence:
        return list(map(_with_confidence, sentences, annotation.confidence[_DEPENDENCY]))
    return sentences


def as_conll(annotation: Annotation, context: WriterContext) -> str:
    """Return CoNLL-U with each sentence once or, with k-best trees, once for each."""
    if _DEPENDENCY in annotation.ranked:
        plain = conll_table(annotation, context).sentences()
        triples = zip(
            conll_sentences(annotation, context), plain, annotation.ranked[_DEPENDENCY], strict=True
        )
        return "".join(format_conll(copy) for triple in triples for copy in _copies(*triple))
    if _DEPENDENCY in annotation.confidence:
        return "".join(map(format_conll, conll_sentences(annotation, context)))
    return conll_table(annotation, context).text()


def _with_confidence(sentence: Sentence, confidence: Confidence) -> Sentence:
    for row, value in zip(sentence.rows, confidence.parts, strict=True):
        others = "" if row[MISC] == "_" else f"|{row[MISC]}"
        row[MISC] = f"Confidence={value:.2f}{others}"
    _add_comment(sentence, f"# confidence = {confidence.whole:.2f}")
    return sentence


def _copies(best: Sentence, plain: Sentence, trees: list[Ranked]) -> Iterator[Sentence]:
    """Yield a copy for each tree. Only the first has the confidences, which are the best tree's."""
    if not trees:
        yield best
    for rank, ranked in enumerate(trees, 1):
        original = best if rank == 1 else plain
        copy = replace(original, rows=[list(row) for row in original.rows])
        copy.set_arcs(ranked.value.heads, ranked.value.relations)
        copy.other_lines = [
            (before, _ranked_id(text, rank) if _SENTENCE_ID.match(text) else text)
            for before, text in original.other_lines
            if rank == 1 or not _OPENS_A_PART.match(text)
        ]
        _add_comment(copy, f"# rank = {rank}")
        _add_comment(copy, f"# score = {ranked.score:.4f}")
        yield copy


def _ranked_id(comment: str, rank: int) -> str:
    """Keep IDs unique, also where the input holds the copies of an earlier run."""
    is_earlier_copy = re.search(r"-rank\d+\s*$", comment)
    return f"{comment.rstrip()}-rank{rank}" if rank > 1 or is_earlier_copy else comment


def _add_comment(sentence: Sentence, comment: str) -> None:
    lines = sentence.other_lines
    place = sum(before == 0 and text.startswith("#") for before, text in lines)
    sentence.other_lines = [*lines[:place], (0, comment), *lines[place:]]
