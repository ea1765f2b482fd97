"""Time and memory of srk-predict at ten times the pairs, and of srk on repeated words."""

from _common import STRUCTKIT, WORK, corpora, measure, report

from structkit.core.formats.pairs import read_pairs


def cost(*arguments):
    measured = measure([*STRUCTKIT, *arguments])
    return {"CPU seconds": measured.cpu_seconds, "peak MB": measured.peak_megabytes}


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    folder, model = corpora() / "srk/data/msrp", WORK / "srk-scaling.model"
    cost("srk-fit", folder / "msr_paraphrase_train.txt", "-o", model, "-C", 1, "--no-choose-k")
    test = read_pairs(folder / "msr_paraphrase_test.txt")
    rows = [f"{pair.source}\t{pair.target}\n" for pair in test]
    pairs, results = WORK / "srk-scaling.tsv", {}
    for copies in (1, 3, 10, 30):
        with pairs.open("w", encoding="utf-8") as file:
            for _ in range(copies):
                file.writelines(rows)
        results[f"predict {copies * len(rows)} pairs"] = cost(
            "srk-predict", "--model", model, pairs, "-o", WORK / "srk-labels.tsv"
        )
    for words in (200, 1_000):
        pairs.write_text(f"{'x ' * words}\t{'x ' * words}\n" * 2)
        results[f"{words} copies of one word, k = 8"] = cost("srk", pairs, "-k", 8)
    report(results)


if __name__ == "__main__":
    main()
