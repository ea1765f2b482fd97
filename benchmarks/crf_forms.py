"""A two-type CRF against logistic regression on the boxes of scanned forms."""

import sys
import time

import numpy as np
from _common import ROOT, corpora, report
from sklearn.linear_model import LogisticRegression

from structkit.core.crf import CRF

sys.path.append(str(ROOT / "examples"))
from forms import TYPES, page_graph, read_pages

source = corpora() / "crf/data/naf_forms.jsonl.gz"
train, valid, test = (
    [page_graph(page) for page in read_pages(source, split)] for split in ("train", "valid", "test")
)


def column(graphs, kind, key):
    return np.concatenate([graph["nodes"][kind][key] for graph in graphs])


def accuracy(graphs, predicted):
    right = {kind: predicted[kind] == column(graphs, kind, "labels") for kind in TYPES}
    right["all"] = np.concatenate(list(right.values()))
    return {kind: round(hits.mean(), 4) for kind, hits in right.items()}


def logistic(C):
    fitted = {
        kind: LogisticRegression(C=C, max_iter=1000).fit(
            column(train, kind, "features"), column(train, kind, "labels")
        )
        for kind in TYPES
    }
    return lambda graphs: {k: fitted[k].predict(column(graphs, k, "features")) for k in TYPES}


def crf(C):
    fitted = CRF(C=C, passes=20, threads=1).fit(train)

    def predict(graphs):
        labels = fitted.predict(graphs)
        return {kind: np.concatenate([page[kind] for page in labels]) for kind in TYPES}

    return predict


for learner, choices in ((logistic, (0.01, 0.1, 1)), (crf, (0.01, 0.1))):
    start = time.process_time()
    models = {C: learner(C) for C in choices}
    seconds = (time.process_time() - start) / len(choices)
    on_valid = {C: accuracy(valid, predict(valid))["all"] for C, predict in models.items()}
    chosen = max(on_valid, key=on_valid.get)
    scores = accuracy(test, models[chosen](test))
    report(
        {
            "model": learner.__name__,
            "valid": on_valid,
            "C": chosen,
            "test": scores,
            "train_s": seconds,
        }
    )
