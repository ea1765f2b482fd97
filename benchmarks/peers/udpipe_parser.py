"""UDPipe 1's tagger and parser, on given words and sentences."""

import time
from itertools import combinations
from pathlib import Path

from parser_io import HEAD, main, read_blocks, word_rows
from ufal import udpipe

# UDPipe cannot be stopped by a clock, so passes are planned from CPU seconds per word and pass.
TAGGER_COST, PARSER_COST = 0.00059, 0.00156
TAGGER_SHARE = 0.25
MOST_PASSES = 20


def train(model, train_path, dev_path, budget):
    trees = [[int(row[HEAD]) for row in word_rows(block)] for block in read_blocks(train_path)]
    seconds_per_word = budget / sum(map(len, trees))
    tagger_passes = _passes(TAGGER_SHARE * seconds_per_word / TAGGER_COST)
    parser_passes = _passes((seconds_per_word - tagger_passes * TAGGER_COST) / PARSER_COST)
    # Morphology helps, but is only worth its time once the parser has had its usual ten passes.
    feats = int(parser_passes >= 10)
    tagger = f"iterations={tagger_passes};use_lemma=0;provide_lemma=0"
    tagger += f";use_feats={feats};provide_feats={feats}"
    parser = f"iterations={parser_passes};embedding_feats={20 * feats};use_gold_tags=1"
    if sum(map(_has_crossing_arcs, trees)) > 0.2 * len(trees):
        parser += ";transition_system=swap;transition_oracle=static_lazy"

    error = udpipe.ProcessingError()
    data = [read_sentences(Path(path).read_text("utf-8")) for path in (train_path, dev_path)]
    start = time.process_time()
    packed = udpipe.Trainer.train("morphodita_parsito", *data, "none", tagger, parser, error)
    if error.occurred():
        raise SystemExit(error.message)
    Path(model).write_bytes(packed)
    return {"cpu_seconds": time.process_time() - start, "tagger": tagger, "parser": parser}


def _passes(affordable):
    return min(max(round(affordable), 1), MOST_PASSES)


def _has_crossing_arcs(heads):
    arcs = sorted(sorted(arc) for arc in enumerate(heads, 1))
    return any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))


def read_sentences(conllu):
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(conllu)
    sentences = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    return sentences


def parse(model, sentences):
    parses = []
    for words in sentences:
        sentence = udpipe.Sentence()
        for word in words:
            sentence.addWord(word)
        model.tag(sentence, model.DEFAULT)
        model.parse(sentence, model.DEFAULT)
        parsed = sentence.words
        rows = (parsed[i] for i in range(1, len(words) + 1))
        parses.append([(row.upostag, row.head, row.deprel) for row in rows])
    return parses


if __name__ == "__main__":
    main(train, udpipe.Model.load, parse)
