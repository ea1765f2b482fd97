"""Train and time pystruct on the arrays in a folder. It runs on Python 3.6, in its own environment.

Arguments: the folder, the corpus (snakes or hidden_snakes), and the rising pass counts at which to
score. Each result is a line of JSON.
"""

import json
import sys
import time

import numpy as np
from pystruct.learners import FrankWolfeSSVM
from pystruct.models import EdgeFeatureGraphCRF, NodeTypeEdgeFeatureGraphCRF

folder, corpus = sys.argv[1:3]
*earlier, last = map(int, sys.argv[3:])
typed = corpus == "hidden_snakes"


def load(split):
    data = np.load(f"{folder}/{corpus}-{split}.npz")
    graphs, labels = [], []
    for k in range(int(data["count"])):
        pixels, pairs, features, picture, y = (
            data[f"{name}{k}"] for name in ("pixels", "pairs", "features", "picture", "labels")
        )
        inside = np.stack([np.arange(len(pixels)), np.zeros(len(pixels), int)], axis=1)
        none = np.zeros((0, 2), int)
        edge_features = [features, pixels, np.zeros((0, 45)), np.zeros((0, 0))]
        two_types = ([pixels, picture], [pairs, inside, none, none], edge_features)
        graphs.append(two_types if typed else (pixels, pairs, features))
        labels.append(np.append(y, 11 + y.any()) if typed else y)
    return graphs, labels


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def pixel_accuracy(predicted):
    end = -1 if typed else None
    return np.concatenate([(predicted[k] == y)[:end] for k, y in enumerate(gold)]).mean()


def under_rules(learner):
    rules = [
        [("ATMOSTONE", [list(range(len(y) - 1)), []], [k, []], [False, []]) for k in range(1, 11)]
        for y in gold
    ]
    model.inference_method = "ad3+"
    predicted, seconds = timed(learner.predict, graphs, constraints=rules)
    model.inference_method = "ad3"
    broken = sum(int(np.bincount(y)[1:11].max() > 1) for y in predicted)
    return {"rules_s": seconds, "rules_accuracy": pixel_accuracy(predicted), "broken": broken}


def after_pass(learner, number):
    """Score on the way, off the clock, so that one training serves every pass count."""
    global start
    trained = time.process_time() - start
    passes = last if number == "final" else number + 1
    print(f"pystruct: {passes} passes in {trained:.1f} s", file=sys.stderr, flush=True)
    if number == "final" or passes in earlier:
        predicted, seconds = timed(learner.predict, graphs)
        result = {"passes": passes, "train_s": trained, "predict_s": seconds}
        result["accuracy"] = pixel_accuracy(predicted)
        print(json.dumps(dict(result, **(under_rules(learner) if typed else {}))), flush=True)
    start = time.process_time() - trained


if typed:
    model = NodeTypeEdgeFeatureGraphCRF(2, [11, 2], [45, 7], [[180, 45], [45, 0]], "ad3")
else:
    model = EdgeFeatureGraphCRF(inference_method="ad3")
learner = FrankWolfeSSVM(model, C=0.1, max_iter=last, random_state=0, logger=after_pass)
train, (graphs, gold) = load("train"), load("test")
start = time.process_time()
learner.fit(*train)
