"""Train AMR generators, and score them with and without constraints, and with roles shuffled."""

import argparse
import calendar
import json
import logging
import random
import re
from pathlib import Path

import penman
from _common import STRUCTKIT, WORK, corpora, measure, report

from structkit.core.amr2text.english.numbers import cardinals, ordinals, times
from structkit.core.amr2text.english.places import adjectives
from structkit.core.base.archive import read_manifest

NEGATION = re.compile(
    r"n't\b|\b(?:not?|non|never|cannot|without|neither|nor|no(?:body|ne|thing|-one))\b"
)


def train(data: Path, model: Path, options: list[object]) -> None:
    (graphs,) = data.glob("train*.amr")
    files = ["--train", graphs, "--dev", data / "dev.amr", "-o", model]
    measure([*STRUCTKIT, "train", *files, "--threads", 1, "--set", "clock=cpu", *options])


def write_graphs(source: Path, first: int | None, plain: Path, shuffled: Path) -> None:
    """Write the first graphs of a file twice: as they are, and with their roles shuffled."""
    rng = random.Random(1)
    trees = list(penman.iterparse(source.read_text(encoding="utf-8")))[:first]
    plain.write_text("\n\n".join(map(penman.format, trees)), encoding="utf-8")
    for tree in trees:
        penman.layout.rearrange(tree, key=lambda _: rng.random())
    shuffled.write_text("\n\n".join(map(penman.format, trees)), encoding="utf-8")


def facts(graph: penman.Graph) -> list[list[str]]:
    """Return the spellings of each name part, number and date that penman finds in a graph."""
    names = {variable for variable, _, concept in graph.instances() if concept == "name"}
    found = []
    for variable, role, target in graph.attributes():
        value = target.strip('"')
        if variable in names and role.startswith(":op"):
            parts = [part.target.strip('"') for part in sorted(graph.attributes(variable))]
            found.append([value, *adjectives(" ".join(parts), "country")])
        elif role == ":month":
            found.append([calendar.month_name[int(value)]])
        elif role != ":wiki" and any(map(str.isdigit, value)):
            found.append([*cardinals(value), *ordinals(value), *times(value)])
    return found


def audit(graphs: Path, sentences: list[str], reported: list[bool]) -> dict[str, object]:
    """Check the sentences by plain string search, so that the generator is not its own judge.

    The unreported ones are listed, to be read: this search does not know negations like "unhappy".
    """
    total, lost, unreported = 0, 0, []
    parsed = penman.loads(graphs.read_text(encoding="utf-8"))
    for graph, sentence, is_reported in zip(parsed, sentences, reported, strict=True):
        unspaced = sentence.lower().replace(" ", "")
        for spellings in facts(graph):
            total += 1
            lost += not any(text.lower().replace(" ", "") in unspaced for text in spellings)
        negations = len(graph.attributes(role=":polarity", target="-"))
        negations += sum(bool(NEGATION.fullmatch(node.target)) for node in graph.instances())
        if negations != len(NEGATION.findall(sentence.lower())) and not is_reported:
            unreported.append(sentence)
    return {"facts": total, "facts_lost": lost, "negations_differ_unreported": unreported}


def score(model: Path, graphs: Path, folder: Path, *options: str) -> dict[str, object]:
    name = "-".join([model.stem, graphs.stem, *(option.strip("-") for option in options)])
    output, listing = folder / f"{name}.txt", folder / f"{name}.jsonl"
    generate = ["amr-generate", "--model", model, graphs, "-o", output, "--report", listing]
    cost = measure([*STRUCTKIT, *generate, "--threads", 1, "--json", *options])
    evaluate = ["evaluate", graphs, output, "--lowercase", "--json"]
    scores = json.loads(measure([*STRUCTKIT, *evaluate]).stdout)
    lines = [json.loads(line) for line in listing.read_text(encoding="utf-8").splitlines()]
    sentences = output.read_text(encoding="utf-8").splitlines()
    changed = ["polarity" in line["missing"] + line["added"] for line in lines]
    return {
        "bleu": round(scores["bleu"], 1),
        "chrf++": round(scores["chrf++"], 1),
        "facts_reported_missing": sum(
            item != "polarity" for line in lines for item in line["missing"]
        ),
        "facts_added": sum(item != "polarity" for line in lines for item in line["added"]),
        "facts_appended": json.loads(cost.stdout)["appended"],
        "polarity_changes": sum(changed),
        **audit(graphs, sentences, changed),
        "cpu_seconds": round(cost.cpu_seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=["sick", "little-prince", "bio"])
    parser.add_argument("--configs", nargs="+", default=["amr-default"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, help="CPU minutes; by default the whole config")
    parser.add_argument("--model", type=Path, help="score this model instead of training one")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--first", type=int, help="score only this many graphs")
    options = parser.parse_args()
    logging.getLogger("penman").setLevel(logging.ERROR)  # SICK repeats some triples
    data, folder = corpora() / "amr/data" / options.corpus, WORK / "amr"
    folder.mkdir(parents=True, exist_ok=True)
    graphs = folder / f"{options.corpus}-{options.split}.amr"
    shuffled = graphs.with_stem(f"{graphs.stem}-shuffled")
    write_graphs(data / f"{options.split}.amr", options.first, graphs, shuffled)
    limit = ["--max-minutes", options.minutes] if options.minutes else []
    for config in options.configs:
        name = f"{options.corpus}-{config}-{options.seed}-{options.minutes or 'whole'}.model"
        model = options.model or folder / name
        if not model.exists():
            train(data, model, ["--config", config, "--seed", options.seed, *limit])
        report(
            {
                "model": model.name,
                "training": read_manifest(model)["summary"],
                "default": score(model, graphs, folder),
                "unconstrained": score(model, graphs, folder, "--unconstrained"),
                "shuffled": score(model, shuffled, folder),
            }
        )


if __name__ == "__main__":
    main()
