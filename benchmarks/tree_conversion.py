"""encode-trees against conllu and nltk merely reading; time and memory at ten times the input."""

import sys
from pathlib import Path

from _common import STRUCTKIT, WORK, corpora, measure, report

READERS = {
    "conllu": "import conllu, sys\nfor _ in conllu.parse_incr(open(sys.argv[1])): pass",
    "ptb": (
        "import nltk, sys\n"
        "for text in open(sys.argv[1]).read().split('\\n\\n'):\n"
        "    if text.strip(): nltk.Tree.fromstring(text)"
    ),
}


def repeated(suffix: str, times: int) -> Path:
    """Write GUM dev, 18,432 words, that many times over."""
    text = (corpora() / f"parsing/data/gum/gum-dev.{suffix}").read_text().strip() + "\n\n"
    path = WORK / f"gum-dev-x{times}.{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as out:
        out.writelines([text] * times)
    return path


def against_reader(suffix: str, reader: str) -> dict[str, float]:
    """Whole commands, and with each one's cost on an empty file taken off."""
    commands = {
        "ours": lambda path: [*STRUCTKIT, "encode-trees", path, "-o", WORK / "labels.tsv"],
        "peer": lambda path: [sys.executable, "-c", reader, path],
    }
    files = {times: repeated(suffix, times) for times in (0, 20)}
    runs: dict[tuple[str, int], list[float]] = {}
    for _ in range(3):
        for name, command in commands.items():
            for times, path in files.items():
                runs.setdefault((name, times), []).append(measure(command(path)).cpu_seconds)
    best = {key: min(seconds) for key, seconds in runs.items()}
    net = {name: best[name, 20] - best[name, 0] for name in commands}
    return {
        "cpu_seconds": round(best["ours", 20], 2),
        "times_as_fast": round(best["peer", 20] / best["ours", 20], 2),
        "times_as_fast_without_start_up": round(net["peer"] / net["ours"], 2),
    }


def growth(command: list[object], files: list[Path]) -> dict[str, float]:
    small, large = (measure([*STRUCTKIT, *command, path, "-o", f"{path}.out"]) for path in files)
    return {
        "time": round(large.cpu_seconds / small.cpu_seconds, 2),
        "memory": round(large.peak_megabytes / small.peak_megabytes, 2),
    }


def main() -> None:
    results: dict[str, object] = {s: against_reader(s, reader) for s, reader in READERS.items()}
    for suffix in READERS:
        files = [repeated(suffix, times) for times in (2, 20)]
        results[f"encode-trees {suffix} x10"] = growth(["encode-trees"], files)
        labels = [Path(f"{path}.out") for path in files]
        results[f"decode-trees {suffix} x10"] = growth(["decode-trees"], labels)
    if models := sys.argv[1:]:
        files = [repeated("conllu", times) for times in (2, 20)]
        results["decode x10"] = growth(["decode", "--model", models[0]], files)
    report(results)


if __name__ == "__main__":
    main()
