"""Options for a parser that trains in a second or two."""

TINY = {"layers": 1, "hidden_dim": 48, "head_dim": 48, "word_dim": 16, "char_hidden_dim": 16}
TINY |= {"char_dim": 8, "epochs": 1, "warmup_steps": 5, "learning_rate": 0.02, "threads": 1}
TINY |= {"dropout": 0.1, "word_dropout": 0.1, "precision": "fp32", "evaluate_every": 1}
TINY |= {"accumulate": 1, "grafted_words": 0}


def settings(**changes):
    return [part for key, value in (TINY | changes).items() for part in ("--set", f"{key}={value}")]


def treebanks(samples, train="dev", dev="test"):
    return [
        part
        for flag, split in (("--train", train), ("--dev", dev))
        for suffix in ("conllu", "ptb")
        for part in (flag, samples / f"parsing/{split}.{suffix}")
    ]
