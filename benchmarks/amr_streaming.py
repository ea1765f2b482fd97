"""Time and memory of amr-linearize and amr-generate, on an input and on ten times that input."""

from pathlib import Path
from tempfile import TemporaryDirectory

from _common import ROOT, STRUCTKIT, corpora, measure, report


def growth(text: str, command: list[object], folder: Path) -> dict[str, object]:
    costs = []
    for copies in (1, 10):
        (folder / "in.amr").write_text(f"{text}\n" * copies, encoding="utf-8")
        costs.append(measure([*STRUCTKIT, *command, folder / "in.amr"]))
    return {
        "cpu_seconds": [cost.cpu_seconds for cost in costs],
        "wall_seconds": [cost.seconds for cost in costs],
        "peak_megabytes": [cost.peak_megabytes for cost in costs],
        "memory_ratio": costs[1].peak_megabytes / costs[0].peak_megabytes,
    }


def main() -> None:
    bio = (corpora() / "amr/data/bio/train-partial.amr").read_text(encoding="utf-8")
    samples = (ROOT / "data_samples/amr/train.amr").read_text(encoding="utf-8") * 5
    with TemporaryDirectory() as name:
        folder = Path(name)
        linearize = ["amr-linearize", "-o", folder / "corpus", "--threads"]
        generate = ["amr-generate", "--model", ROOT / "tests/stored/v1/amr.model"]
        report(
            {
                "linearize": growth(bio, [*linearize, 1], folder),
                "linearize_two_processes": growth(bio, [*linearize, 2], folder),
                "generate": growth(samples, generate, folder),
            }
        )


if __name__ == "__main__":
    main()
