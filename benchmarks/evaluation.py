"""evaluate against the official UD scorer: equal counts, speed, and growth with the input."""

import json
from random import Random

from _common import STRUCTKIT, WORK, corpora, measure, peer_python, report

from structkit.core.formats.conll import format_conll, read_conll
from structkit.core.structures.sentence import (
    DEPREL,
    DEPS,
    FEATS,
    FORM,
    HEAD,
    LEMMA,
    UPOS,
    Sentence,
)

FOLDER = WORK / "evaluation"


def tokens_of(sentence):
    """Give each token's form with its words' rows."""
    ranges = [line.split("\t")[:2] for _, line in sentence.other_lines if line[0] != "#"]
    ends = {
        int(a): (int(b), form) for ids, form in ranges if "-" in ids for a, b in [ids.split("-")]
    }
    word = 1
    while word <= len(sentence.rows):
        last, form = ends.get(word, (word, sentence.rows[word - 1][FORM]))
        yield form, sentence.rows[word - 1 : last]
        word = last + 1


def retokenised(tokens, random):
    """Join, split and regroup about one token in six. New words have no ID."""
    result = []
    for form, rows in tokens:
        new = ["", form[1:], *rows[0][2:]]
        change = random.randrange(24)
        if change == 0 and result:
            before, earlier = result.pop()
            result.append((before + form, [[earlier[0][0], before + form, *earlier[0][2:]]]))
        elif change == 1 and result:
            before, earlier = result.pop()
            result.append((before + form, earlier + rows))
        elif change == 2 and len(form) > 1:
            result += [(form[0], [[rows[0][0], form[0], *rows[0][2:]]]), (form[1:], [new])]
        elif change == 3:
            result.append((form, [[rows[0][0], form, *rows[0][2:]]]))
        else:
            result.append((form, rows))
    return result


def noisy_copy(sentences, random):
    """Yield another analysis of the same text, with other tokens, sentences, heads and tags."""
    waiting = list(sentences)[::-1]
    while waiting:
        joined = [waiting.pop() for _ in range(min(len(waiting), random.choice([1, 1, 1, 2])))]
        result, root = Sentence([]), 0
        for sentence in joined:
            start = len(result.rows)
            for form, rows in retokenised(tokens_of(sentence), random):
                first = len(result.rows)
                if len(rows) > 1:
                    token = [f"{first + 1}-{first + len(rows)}", form, *"________"]
                    result.other_lines.append((first, "\t".join(token)))
                result.rows += map(list, rows)
            own = list(enumerate(result.rows[start:], start + 1))
            numbers = {row[0]: number for number, row in own}
            root = root or next(number for number, row in own if row[HEAD] not in numbers)
            for number, row in own:
                head = numbers.get(row[HEAD], root) if random.random() < 0.9 else root
                row[0], row[HEAD], row[DEPS] = str(number), str(head if number != root else 0), "_"
                if random.random() < 0.2:
                    column = random.choice([LEMMA, UPOS, FEATS, DEPREL])
                    row[column] = random.choice(sentence.rows)[column]
        yield result


def ours(gold, system):
    cost = measure([*STRUCTKIT, "evaluate", gold, system, "--json"])
    counts = json.loads(cost.stdout)["counts"]
    return cost, {name: list(row.values()) for name, row in counts.items()}


def official(gold, system):
    scorer = peer_python("udtools", ["udtools==0.2.9"]).with_name("udeval")
    cost = measure([scorer, "--counts", "--no-enhanced", gold, system])
    rows = [line.replace("UFeats", "feats").split("|") for line in cost.stdout.splitlines()[2:]]
    return cost, {row[0].strip().lower(): list(map(int, row[1:4])) for row in rows}


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in ("la_circse/la_circse-ud-test.conllu", "gum/gum-test.conllu"):
        gold, system = corpora() / "parsing/data" / name, FOLDER / "system.conllu"
        system.write_text(
            "".join(map(format_conll, noisy_copy(read_conll(gold), Random(1)))), "utf-8"
        )
        found, expected = ours(gold, system)[1], official(gold, system)[1]
        differing = {
            key: (row, expected[key]) for key, row in found.items() if row != expected[key]
        }
        results[name] = {"counts": 3 * len(found), "differing": differing, "words": found["words"]}

    for copies in (1, 10):
        files = [FOLDER / f"{side}-{copies}.conllu" for side in ("gold", "system")]
        for path, source in zip(files, (gold, system), strict=True):
            with path.open("wb") as stream:  # a child's peak memory is never below this process's
                stream.writelines([source.read_bytes()] * copies)
        show = [*STRUCTKIT, "show", files[0], "-o", FOLDER / "trees.html"]
        costs = {"evaluate": ours(*files)[0], "udeval": official(*files)[0], "show": measure(show)}
        results[f"GUM test x{copies}"] = {
            name: {"cpu_seconds": round(c.cpu_seconds, 2), "megabytes": round(c.peak_megabytes)}
            for name, c in costs.items()
        }
    report(results)


if __name__ == "__main__":
    main()
