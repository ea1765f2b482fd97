"""BLEU of the AMR generators: six variants on SICK at equal CPU time, or T5 on Little Prince."""

import argparse
import json

from _common import STRUCTKIT, WORK, corpora, measure, report

from structkit.core.base.archive import read_manifest

VARIANTS = ["baseline", "feature", "avg", "sum", "cnn", "sa"]


def score(corpus: str, name: str, options: list[object], split: str) -> dict[str, object]:
    """Train a model unless it is there already, then generate and score one split."""
    data, model = corpora() / "amr/data" / corpus, WORK / "amr" / f"{corpus}-{name}.model"
    if not model.exists():
        files = ["--train", data / "train.amr", "--dev", data / "dev.amr", "-o", model]
        measure([*STRUCTKIT, "train", *files, "--threads", 1, "--set", "clock=cpu", *options])
    gold, output = data / f"{split}.amr", model.with_suffix(f".{split}.txt")
    cost = measure([*STRUCTKIT, "amr-generate", "--model", model, gold, "-o", output])
    scores = json.loads(
        measure([*STRUCTKIT, "evaluate", gold, output, "--lowercase", "--json"]).stdout
    )
    return {
        "model": model.stem,
        "training": read_manifest(model)["summary"],
        f"{split}_bleu": scores["bleu"],
        f"{split}_chrf": scores["chrf"],
        "generation_cpu_seconds": cost.cpu_seconds,
        "signature": scores["bleu_signature"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=["sick", "little-prince"])
    parser.add_argument("--paths", nargs="+", help="which variants; by default all")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument(
        "--minutes", type=float, help="CPU minutes a run; by default 2, or 20 for T5"
    )
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    sick = options.corpus == "sick"
    minutes = options.minutes or (2 if sick else 20)
    for paths in options.paths or (VARIANTS if sick else ["bias", "none"]):
        config = [f"amr-{paths}"] if sick else ["amr-t5", "--set", f"paths={paths}"]
        for seed in options.seeds:
            chosen = ["--config", *config, "--max-minutes", minutes, "--seed", seed]
            report(score(options.corpus, f"{paths}-{seed}-{minutes:g}min", chosen, options.split))


if __name__ == "__main__":
    main()
