"""spaCy's dependency parser in its efficiency config, on given words and sentences."""

import time
from pathlib import Path

import spacy
from parser_io import DEPREL, FORM, HEAD, main, read_blocks, word_rows
from spacy.cli.init_config import init_config
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc, DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import create_train_batches
from spacy.util import registry, resolve_dot_names

BATCH_SENTENCES = 256
CHECKPOINTS = (0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""The shares of the budget at which the dev set is scored. Scoring is not charged to it."""


def train(model, train_path, dev_path, budget):
    corpus_path = Path(train_path).with_suffix(".spacy")
    vocab = spacy.blank("en").vocab
    docs = [_gold_doc(vocab, word_rows(block)) for block in read_blocks(train_path)]
    DocBin(docs=docs).to_disk(corpus_path)
    config = init_config(lang="en", pipeline=["parser"], optimize="efficiency")
    config["paths"]["train"] = config["paths"]["dev"] = str(corpus_path)
    config["corpora"]["train"]["gold_preproc"] = True
    nlp = init_nlp(config)
    config = nlp.config.interpolate()
    training = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    (corpus,) = resolve_dot_names(config, [training["train_corpus"]])
    dev = [word_rows(block) for block in read_blocks(dev_path)]

    optimizer, curve, used = training["optimizer"], [], 0.0
    batches = create_train_batches(nlp, corpus, training["batcher"], max_epochs=0)
    clock = time.process_time()
    for step, (epoch, batch) in enumerate(batches, 1):
        nlp.update(batch, drop=training["dropout"], sgd=optimizer)
        optimizer.step_schedules()
        if time.process_time() - clock + used < CHECKPOINTS[len(curve)] * budget:
            continue
        used += time.process_time() - clock
        las = _las(nlp, dev)
        if all(las > point["dev_las"] for point in curve):
            nlp.to_disk(model)
        curve.append({"cpu_seconds": used, "step": step, "epoch": epoch + 1, "dev_las": las})
        if len(curve) == len(CHECKPOINTS):
            break
        clock = time.process_time()
    return {"version": spacy.__version__, "cpu_seconds": used, "curve": curve}


def _gold_doc(vocab, rows):
    heads = [int(row[HEAD]) - 1 if row[HEAD] != "0" else i for i, row in enumerate(rows)]
    relations = [row[DEPREL] if row[HEAD] != "0" else "ROOT" for row in rows]
    return Doc(vocab, [row[FORM] for row in rows], heads=heads, deps=relations)


def _las(nlp, gold):
    parses = parse(nlp, [[row[FORM] for row in rows] for rows in gold])
    right = [
        head == int(row[HEAD]) and relation.split(":")[0] == row[DEPREL].split(":")[0]
        for rows, arcs in zip(gold, parses, strict=True)
        for row, (_, head, relation) in zip(rows, arcs, strict=True)
    ]
    return 100 * sum(right) / len(right)


def parse(nlp, sentences):
    docs = (
        Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))
        for words in sentences
    )
    return [
        [
            ("_", 0, "root") if word.head.i == word.i else ("_", word.head.i + 1, word.dep_)
            for word in doc
        ]
        for doc in nlp.pipe(docs, batch_size=BATCH_SENTENCES)
    ]


if __name__ == "__main__":
    main(train, spacy.load, parse)
