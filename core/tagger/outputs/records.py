"""Annotations as JSON Lines."""

import json
from dataclasses import asdict
from typing import Any

from structkit.core.tagger.model import Model
from structkit.core.tagger.outputs.context import WriterContext
from structkit.core.tagger.prediction import Annotation, Prediction


def as_json(annotation: Annotation, context: WriterContext) -> str:
    """Return a line of JSON for each sentence."""
    records = (_record(prediction, context.model) for prediction in annotation.predictions())
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    # JSON allows these inside strings, but many readers of lines take them for line ends.
    for line_end in "\x85\u2028\u2029":
        text = text.replace(line_end, f"\\u{ord(line_end):04x}")
    return text


def _record(prediction: Prediction, model: Model) -> dict[str, Any]:
    given = {
        "document": prediction.document,
        "text": prediction.text,
        "words": prediction.words,
        "offsets": prediction.offsets,
    }
    record: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    record |= {name: prediction.columns[name] for name in model.schema.features}
    for head in model.heads:
        record |= head.json_fields(prediction)
    if prediction.offsets is not None:
        for entity in record.get("entities", ()):
            entity["start"], entity["end"] = prediction.characters(*entity["words"])
    if prediction.unsolved:
        record |= asdict(prediction.unsolved)
    if prediction.ranked:
        record["nbest"] = {
            head.name: [
                head.json_value(ranked.value) | {"score": round(ranked.score, 4)}
                for ranked in prediction.ranked[head.name]
            ]
            for head in model.heads
            if head.name in prediction.ranked
        }
    if prediction.confidence:
        record["confidence"] = {name: asdict(sure) for name, sure in prediction.confidence.items()}
    return record
