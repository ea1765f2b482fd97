"""Write the sample treebank and entity files: python scripts/make_parsing_samples.py [FOLDER]"""

import sys
from itertools import islice
from pathlib import Path

from sample_grammar import Grammar
from sample_trees import as_brackets, as_conllu, as_entities, as_text

SEED = 7
LONGEST = 28
TREEBANK = {"train": 600, "dev": 80, "test": 80}
ENTITIES = {"train": 300, "dev": 60}


def distinct_sentences(grammar):
    seen = set()
    while True:
        tree = grammar.sentence()
        if (text := as_text(tree)) not in seen and len(tree.words()) <= LONGEST:
            seen.add(text)
            yield tree


def main(folder):
    sentences = distinct_sentences(Grammar(SEED))
    with_names = (tree for tree in sentences if any(w.entity != "O" for w in tree.words()))
    files = {}
    for split, size in TREEBANK.items():
        trees = list(islice(sentences, size))
        files[f"{split}.conllu"] = [as_conllu(t, f"{split}-{i}") for i, t in enumerate(trees, 1)]
        files[f"{split}.ptb"] = [f"{as_brackets(tree)}\n" for tree in trees]
    for split, size in ENTITIES.items():
        files[f"entities-{split}.tsv"] = map(as_entities, islice(with_names, size))
    tokens = ([word.form for word in tree.words()] for tree in islice(sentences, 12))
    files["sentences.tok"] = [" ".join(forms) + "\n" for forms in tokens]
    folder.mkdir(parents=True, exist_ok=True)
    for name, parts in files.items():
        (folder / name).write_text("".join(parts), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    default = Path(__file__).resolve().parent.parent / "data_samples" / "parsing"
    main(Path(sys.argv[1]) if sys.argv[1:] else default)
