"""A model's scores on examples with gold trees or labels."""

from collections.abc import Sequence
from statistics import fmean, harmonic_mean

from structkit.core.metrics.attachment import attachment_scores
from structkit.core.metrics.brackets import bracket_scores
from structkit.core.metrics.labels import label_scores
from structkit.core.structures.sentence import UPOS, Sentence
from structkit.core.tagger.model import Model
from structkit.core.tagger.schema import Example


def score_model(model: Model, examples: Sequence[Example]) -> dict[str, float]:
    """Score the main tasks that there is gold data for.

    `score` is LAS, bracket F1, or their harmonic mean; for a plain tagger, the tasks' mean.
    """
    pairs = list(zip(examples, model.predict(examples), strict=True))
    scores: dict[str, float] = {}
    gold_arcs, found_arcs = [], []
    for example, prediction in pairs:
        if example.dependencies and prediction.dependencies:
            found = Sentence.from_words(example.dependencies.words)
            found.set_arcs(prediction.dependencies.heads, prediction.dependencies.relations)
            found.set_column(UPOS, prediction.columns.get("upos") or found.column(UPOS))
            gold_arcs.append(example.dependencies)
            found_arcs.append(found)
    if gold_arcs:
        attached = attachment_scores(gold_arcs, found_arcs)
        predicts_upos = any(task.name == "upos" for task in model.schema.tasks)
        scores |= {key: attached[key] for key in ["upos"] * predicts_upos + ["uas", "las"]}
    if trees := [(e.phrases, p.phrases) for e, p in pairs if e.phrases and p.phrases]:
        scores["f1"] = bracket_scores([t[0] for t in trees], [t[1] for t in trees])["f1"]
    if scores:
        return scores | {"score": harmonic_mean(scores[k] for k in ("las", "f1") if k in scores)}
    if model.schema.layers or not pairs:
        return {}

    tasks, chosen = model.schema.main_label_tasks, []
    for task in tasks:
        own = label_scores([e.columns[task] for e, _ in pairs], [p.columns[task] for _, p in pairs])
        keys = ["accuracy", "f1"] if "f1" in own and model.config.span_scores else ["accuracy"]
        scores |= {f"{task}-{key}" if len(tasks) > 1 else key: own[key] for key in keys}
        chosen.append(own[keys[-1]])
    return scores | {"score": fmean(chosen)}
