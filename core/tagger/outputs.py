"""A prediction as CoNLL-U, brackets, label rows or JSON."""

import json
import re
from dataclasses import asdict
from typing import Any

from structkit.core.encodings.syntax import join_tasks
from structkit.core.formats.brackets import format_brackets
from structkit.core.formats.conll import format_conll
from structkit.core.formats.labels import format_labels
from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree
from structkit.core.structures.sentence import MISC, UPOS, XPOS, LabelledSentence, Sentence
from structkit.core.tagger.prediction import Prediction
from structkit.core.tagger.schema import Example, Schema

_UNIVERSAL_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN"}
    | {"PUNCT", "SCONJ", "SYM", "VERB", "X"}
)


def parsed_sentence(example: Example, prediction: Prediction, schema: Schema) -> Sentence:
    """Put the predicted columns into the sentence as it was read; all else stays."""
    sentence = example.dependencies
    if sentence is None:
        plain = [word.replace("-LRB-", "(").replace("-RRB-", ")") for word in example.words]
        sentence = Sentence.from_words(plain)
    tree, columns = prediction.dependencies, prediction.columns
    assert tree is not None
    sentence.set_arcs(tree.heads, tree.relations)
    tags = schema.layers["dependency"].tags
    for name, index in (("upos", UPOS), ("xpos", XPOS)):
        if name in columns:
            sentence.set_column(index, columns[name])
        elif tags in columns and tags not in ("upos", "xpos") and _fills(index, sentence, tree):
            sentence.set_column(index, tree.tags)
    if sure := prediction.confidence.get("dependency"):
        _add_comment(sentence, "confidence", f"{sure.whole:.2f}")
        for row, value in zip(sentence.rows, sure.parts, strict=True):
            kept = [item for item in row[MISC].split("|") if not re.match("_$|Confidence=", item)]
            row[MISC] = "|".join([f"Confidence={value:.2f}", *kept])
    return sentence


def _fills(index: int, sentence: Sentence, tree: DependencyTree) -> bool:
    """A label file does not say which tags it had: they go where they fit, or nothing is."""
    universal = _UNIVERSAL_TAGS.issuperset(tree.tags)
    return universal == (index == UPOS) or set(sentence.column(index)) == {"_"}


def _without_comment(sentence: Sentence, key: str) -> list[tuple[int, str]]:
    return [line for line in sentence.other_lines if not line[1].startswith(f"# {key} =")]


def _add_comment(sentence: Sentence, key: str, value: str) -> None:
    others = _without_comment(sentence, key)
    place = sum(before == 0 and text.startswith("#") for before, text in others)
    sentence.other_lines = [*others[:place], (0, f"# {key} = {value}"), *others[place:]]


def as_conll(example: Example, prediction: Prediction, schema: Schema) -> str:
    """Write the sentence once or, with k-best trees, once for each."""
    sentence = parsed_sentence(example, prediction, schema)
    copies = []
    for rank, ranked in enumerate(prediction.ranked.get("dependency", ()), 1):
        sentence.set_arcs(ranked.value.heads, ranked.value.relations)
        _add_comment(sentence, "rank", str(rank))
        _add_comment(sentence, "score", f"{ranked.score:.4f}")
        if rank > 1:
            sentence.other_lines = _for_another_copy(sentence.other_lines, rank)
        copies.append(format_conll(sentence))
        if rank == 1 and prediction.confidence:  # it was the best tree's
            sentence.other_lines = _without_comment(sentence, "confidence")
            sentence.set_column(MISC, [row[MISC].partition("|")[2] or "_" for row in sentence.rows])
    return "".join(copies) or format_conll(sentence)


def _for_another_copy(lines: list[tuple[int, str]], rank: int) -> list[tuple[int, str]]:
    """A sentence's ID must be unique, and only its first copy opens a paragraph or document."""
    return [
        (before, re.sub(r"^(# *sent_id *=.*?)(-rank\d+)?$", rf"\1-rank{rank}", text))
        for before, text in lines
        if not re.match(r"# *new(par|doc)\b", text)
    ]


def as_brackets(_: Example, prediction: Prediction, __: Schema) -> str:
    assert prediction.phrases is not None
    sure = prediction.confidence.get("constituency")
    head = f"# confidence = {sure.whole:.2f}\n" if sure else ""
    ranked = "".join(
        f"# rank = {rank}, score = {tree.score:.4f}\n{format_brackets(tree.value)}\n"
        for rank, tree in enumerate(prediction.ranked.get("constituency", ()), 1)
    )
    return head + (ranked or f"{format_brackets(prediction.phrases)}\n")


def as_labels(_: Example, prediction: Prediction, schema: Schema) -> str:
    columns = prediction.columns
    features = [columns[name] for name in schema.columns if name in columns]
    labels = join_tasks([columns[name] for name in schema.main_label_tasks])
    marker = schema.marker
    if marker and not schema.layers:
        marker = "{}".join(marker.split("{}")[: len(schema.main_label_tasks)])
    return format_labels(LabelledSentence(prediction.words, features, labels, marker))


def as_json(_: Example, prediction: Prediction, schema: Schema) -> str:
    encoded = {name for layer in schema.layers.values() for name in layer.task_names()}
    record: dict[str, Any] = {"words": prediction.words}
    record |= {name: column for name, column in prediction.columns.items() if name not in encoded}
    record |= {name: _fields(prediction.tree(name)) for name in schema.main_layers}
    if prediction.ranked:
        record["nbest"] = {
            name: [_fields(item.value) | {"score": round(item.score, 4)} for item in ranked]
            for name, ranked in prediction.ranked.items()
        }
    if prediction.confidence:
        record["confidence"] = {name: asdict(sure) for name, sure in prediction.confidence.items()}
    return json.dumps(record, ensure_ascii=False) + "\n"


def _fields(value: DependencyTree | PhraseTree | list[str]) -> dict[str, Any]:
    if isinstance(value, DependencyTree):
        return {"heads": value.heads, "relations": value.relations}
    if isinstance(value, PhraseTree):
        return {"tree": format_brackets(value), "brackets": value.brackets}
    return {"labels": value}


WRITERS = {
    "dependency": as_conll,
    "constituency": as_brackets,
    "labels": as_labels,
    "json": as_json,
}
