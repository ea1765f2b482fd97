"""Test accuracy of srk-fit on MSRP and RTE-3, with settings chosen on training data alone."""

import json
import sys

from _common import STRUCTKIT, WORK, corpora, measure, report

SPLITS = {
    "MSRP": ("msrp/msr_paraphrase_train.txt", "msrp/msr_paraphrase_test.txt"),
    "RTE-3": ("rte/rte3_dev.xml", "rte/rte3_test.xml"),
}


def main() -> None:
    """Arguments go to srk-fit."""
    results = {}
    for name, files in SPLITS.items():
        train, test = (corpora() / "srk/data" / file for file in files)
        model, labels = WORK / f"srk-{name}.model", WORK / f"srk-{name}.tsv"
        fit = measure([*STRUCTKIT, "srk-fit", train, "-o", model, "--json", *sys.argv[1:]])
        scoring = measure(
            [*STRUCTKIT, "srk-predict", "--model", model, test, "-o", labels, "--json"]
        )
        results[name] = {
            "training": json.loads(fit.stdout),
            "test": json.loads(scoring.stdout),
            "fit CPU seconds": fit.cpu_seconds,
            "fit peak MB": fit.peak_megabytes,
            "predict CPU seconds": scoring.cpu_seconds,
            "model MB": model.stat().st_size / 2**20,
        }
    report(results)


if __name__ == "__main__":
    main()
