import subprocess
import sys
from itertools import combinations

import conllu
from nltk import Tree


def test_the_samples_are_what_the_grammar_makes(samples, tmp_path):
    script = samples.parent / "scripts/make_parsing_samples.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)

    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    assert len(made) == 9
    assert made == {name: (samples / "parsing" / name).read_bytes() for name in made}


def test_both_layers_describe_the_same_sentences(samples):
    sentences = conllu.parse((samples / "parsing/train.conllu").read_text())
    trees = map(Tree.fromstring, (samples / "parsing/train.ptb").read_text().splitlines())
    crossing = multiword = 0
    for sentence, tree in zip(sentences, trees, strict=True):
        words = [word for word in sentence if isinstance(word["id"], int)]
        escaped = [word["xpos"] if word["form"] in "()" else word["form"] for word in words]
        assert tree.pos() == list(zip(escaped, (word["xpos"] for word in words), strict=True))
        assert [word["deprel"] for word in words if word["head"] == 0] == ["root"]
        assert spelt(sentence) == sentence.metadata["text"]
        arcs = sorted(sorted((word["id"], word["head"])) for word in words)
        crossing += any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))
        multiword += len(words) < len(sentence)

    assert crossing >= 10 and multiword >= 10


def spelt(sentence):
    ranges = [token["id"] for token in sentence if isinstance(token["id"], tuple)]
    inside = {word for first, _, last in ranges for word in (first, last)}
    tokens = [token for token in sentence if token["id"] not in inside]
    return "".join(token["form"] + ("" if token["misc"] else " ") for token in tokens).strip()
