"""Train and time pystruct on the arrays in a folder. It runs on Python 3.6, in its own environment.

Arguments: the folder, the task (snakes, hidden_snakes or ocr), and the passes.
"""

import json
import sys
import time

import numpy as np
from pystruct.learners import FrankWolfeSSVM
from pystruct.models import ChainCRF, EdgeFeatureGraphCRF, NodeTypeEdgeFeatureGraphCRF

folder, task, passes = sys.argv[1:]
typed = task == "hidden_snakes"


def load(split):
    data = np.load(f"{folder}/{task}-{split}.npz")
    if task == "ocr":
        return [np.split(data[name], data["cuts"]) for name in ("pixels", "labels")]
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


if typed:
    model = NodeTypeEdgeFeatureGraphCRF(2, [11, 2], [45, 7], [[180, 45], [45, 0]], "ad3")
elif task == "ocr":
    model = ChainCRF()
else:
    model = EdgeFeatureGraphCRF(inference_method="ad3")
learner = FrankWolfeSSVM(model, C=0.1, max_iter=int(passes), random_state=0)
_, train_seconds = timed(learner.fit, *load("train"))
graphs, gold = load("test")
predicted, seconds = timed(learner.predict, graphs)
result = {"train_s": train_seconds, "predict_s": seconds, "accuracy": pixel_accuracy(predicted)}
if typed:
    model.inference_method = "ad3+"
    rules = [
        [("ATMOSTONE", [list(range(len(y) - 1)), []], [k, []], [False, []]) for k in range(1, 11)]
        for y in gold
    ]
    predicted, result["rules_s"] = timed(learner.predict, graphs, constraints=rules)
    result["rules_accuracy"] = pixel_accuracy(predicted)
    result["broken"] = sum(int(np.bincount(y)[1:11].max() > 1) for y in predicted)
print(json.dumps(result))
