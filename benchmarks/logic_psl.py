"""Kinship with logic-infer and with PSL, whole command against whole command."""

import argparse
from pathlib import Path

from _common import STRUCTKIT, corpora, measure, peer_python, report

from structkit.core.metrics.ranking import average_precision


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="S3")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    split = corpora() / "logic/data/kinship" / options.split
    files = [f"--{name}={split / name}" for name in ("rules", "predicates", "facts", "queries")]
    psl = peer_python("psl", ["pslpython==2.4.1"])  # it needs Java
    commands = {
        "structkit": [*STRUCTKIT, "logic-infer", *files],
        "psl": [psl, Path(__file__).with_name("_logic_psl.py"), split],
    }
    costs = {name: [] for name in commands}
    for _ in range(options.repeats):
        for name, command in commands.items():
            costs[name].append(measure(command))
    gold = [not line.startswith("!") for line in (split / "queries").read_text().split()]
    results = {}
    for name, runs in costs.items():
        scores = [float(row.split()[-1]) for row in runs[0].stdout.splitlines()[-len(gold) :]]
        results[name] = {
            "cpu_seconds": round(min(run.cpu_seconds for run in runs), 2),
            "seconds": round(min(run.seconds for run in runs), 2),
            "peak_megabytes": round(min(run.peak_megabytes for run in runs)),
            "average_precision": round(average_precision(gold, scores), 3),
        }
    ours, theirs = results.values()
    ratios = {key: round(theirs[key] / ours[key], 1) for key in ("cpu_seconds", "seconds")}
    report({**results, "times_as_fast": ratios})


if __name__ == "__main__":
    main()
