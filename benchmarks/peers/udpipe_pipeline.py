"""UDPipe 1's whole pipeline: train it for a CPU budget, and annotate raw text with it.

Usage: udpipe_pipeline.py TRAIN DEV SECONDS TEXT OUTPUT
"""

import json
import lzma
import sys
import time
from pathlib import Path

from udpipe_parser import read_sentences
from ufal import udpipe

# UDPipe cannot be stopped by a clock, so each part's passes are planned from its share of the
# budget and its CPU seconds per word and pass. No part gets more than UDPipe's own default.
PARTS = {
    "tokenizer": {"key": "epochs", "share": 0.2, "cost": 0.0015, "most": 100},
    "tagger": {"key": "iterations", "share": 0.25, "cost": 0.0008, "most": 20},
    "parser": {"key": "iterations", "share": 0.55, "cost": 0.002, "most": 10},
}


def read_packed(path):
    return read_sentences(lzma.decompress(Path(path).read_bytes()).decode("utf-8"))


def plan_passes(n_words, seconds):
    passes = {}
    for name, part in PARTS.items():
        affordable = int(part["share"] * seconds / (part["cost"] * n_words))
        passes[name] = min(max(affordable, 1), part["most"])
    return passes


def train(train_path, dev_path, seconds, model_path):
    sentences = read_packed(train_path)
    passes = plan_passes(sum(len(sentence.words) - 1 for sentence in sentences), seconds)
    options = {name: f"{part['key']}={passes[name]}" for name, part in PARTS.items()}
    options["parser"] += ";use_gold_tags=1"
    # Dev data only picks the best pass, and scoring it takes time.
    dev = read_packed(dev_path) if min(passes.values()) > 1 else udpipe.Sentences()

    error = udpipe.ProcessingError()
    start = time.process_time()
    packed = udpipe.Trainer.train("morphodita_parsito", sentences, dev, *options.values(), error)
    if error.occurred():
        raise SystemExit(error.message)
    model_path.write_bytes(packed)
    return {"minutes": round((time.process_time() - start) / 60, 2), "passes": passes}


def annotate(model_path, text):
    model = udpipe.Model.load(str(model_path))
    default = udpipe.Pipeline.DEFAULT
    return udpipe.Pipeline(model, "tokenize", default, default, "conllu").process(text)


def main():
    train_path, dev_path, seconds, text_path, output = sys.argv[1:]
    model_path = Path(output).with_suffix(".udpipe")
    training = train(train_path, dev_path, float(seconds), model_path)
    Path(output).write_text(annotate(model_path, Path(text_path).read_text("utf-8")), "utf-8")
    print(json.dumps(training))


if __name__ == "__main__":
    main()
