"""CRF accuracy and CPU time on Snakes, Hidden Snakes and OCR, optionally beside pystruct.

Arguments: tasks (snakes, hidden_snakes, hidden_snakes_15, ocr), and --pystruct, which needs
micromamba and gcc to build the peer's environment.
"""

import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
from _common import ROOT, WORK, measure, report
from _crf_data import AT_MOST_ONE, ocr_words, pictures

from structkit.core.crf import CRF, snakes
from structkit.core.inference.worker import stop_workers

# Our settings were chosen on fresh draws from the generator, and for OCR on a part of fold 1.
TASKS = {
    "snakes": ({"C": 0.1, "passes": 20}, 10),
    "hidden_snakes": ({"C": 0.2, "passes": 140}, 51),
    "hidden_snakes_15": ({"C": 0.2, "passes": 35}, 15),
    "ocr": ({"C": 0.1, "passes": 50}, 50),
}
OCR_FOLDS = {"train": {1}, "test": set(range(10)) - {1}}


def timed(function, *arguments):
    """Give the result and the CPU seconds, those of toulbar2's child process included."""
    start = sum(os.times()[:4])
    result = function(*arguments)
    stop_workers()
    return result, round(sum(os.times()[:4]) - start, 2)


def ours(train, test, settings, rules):
    kind = next(iter(test[0]["nodes"]))
    gold = np.concatenate([graph["nodes"][kind]["labels"] for graph in test])

    def accuracy(found):
        return round((np.concatenate([each.labels[kind] for each in found]) == gold).mean(), 4)

    crf, train_seconds = timed(CRF(threads=1, **settings).fit, train)
    found, seconds = timed(crf.solve, test)
    result = {"train_s": train_seconds, "predict_s": seconds, "accuracy": accuracy(found)}
    if rules:
        found, result["rules_s"] = timed(crf.solve, test, rules)
        result["rules_accuracy"] = accuracy(found)
        counts = (np.bincount(each.labels[kind], minlength=2)[1:] for each in found)
        result["broken"] = sum(int(count.max() > 1) for count in counts)
    return result | {"statuses": Counter(each.status for each in found)}


def picture_arrays(drawn):
    arrays = {"count": len(drawn)}
    for k, picture in enumerate(drawn):
        arrays[f"pairs{k}"], features = snakes.grid_edges(picture)
        arrays[f"features{k}"] = features.astype(float)
        arrays[f"pixels{k}"] = snakes.pixel_features(picture).astype(float)
        arrays[f"picture{k}"] = snakes.picture_features(picture).astype(float)
        arrays[f"labels{k}"] = picture.labels.ravel()
    return arrays


def word_arrays(graphs):
    words = [graph["nodes"]["letter"] for graph in graphs]
    return {
        "pixels": np.concatenate([word["features"] for word in words]).astype(float),
        "labels": np.concatenate([word["labels"] for word in words]),
        "cuts": np.cumsum([len(word["labels"]) for word in words])[:-1],
    }


def pystruct(corpus, passes):
    folder, peer = WORK / "crf", WORK / "environments/pystruct"
    if not (peer / "installed").exists():
        create = ["micromamba", "create", "-y", "-p", peer, "-c", "conda-forge"]
        subprocess.run([*create, "python=3.6", "pip"], check=True)
        wheels = "--only-binary :all: numpy scipy scikit-learn<0.23 cvxopt cython ad3==2.2.1"
        for packages in (wheels, "setuptools<58", "pystruct==0.3.2"):
            subprocess.run([peer / "bin/pip", "install", *packages.split()], check=True)
        (peer / "installed").touch()
    folder.mkdir(parents=True, exist_ok=True)
    for split in ("train", "test"):
        if corpus == "ocr":
            arrays = word_arrays(ocr_words(OCR_FOLDS[split]))
        else:
            arrays = picture_arrays(pictures(corpus, split))
        np.savez(folder / f"{corpus}-{split}.npz", **arrays)
    script = ROOT / "benchmarks/_crf_pystruct.py"
    return json.loads(measure([peer / "bin/python", script, folder, corpus, passes]).stdout)


for task in [name for name in sys.argv[1:] if name != "--pystruct"] or TASKS:
    settings, passes = TASKS[task]
    corpus, typed = task.removesuffix("_15"), task.startswith("hidden")
    if task == "ocr":
        splits = map(ocr_words, OCR_FOLDS.values())
    else:
        splits = (
            [snakes.picture_graph(picture, typed) for picture in pictures(corpus, split)]
            for split in ("train", "test")
        )
    own = ours(*splits, settings, AT_MOST_ONE if typed else ())
    report({"task": task, "structkit": own})
    if "--pystruct" in sys.argv:
        peer = pystruct(corpus, passes)
        ratios = {key: seconds / own[key] for key, seconds in peer.items() if key.endswith("_s")}
        report({"task": task, "pystruct": peer, "speed-up": ratios})
