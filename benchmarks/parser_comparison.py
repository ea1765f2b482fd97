"""Our parsers beside spaCy and UDPipe on GUM: accuracy, and words per CPU second on one thread."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from _common import WORK, measure, report
from _parser_peers import Peer, gum_peers, parse
from _parser_plot import draw
from _parsers import ask, gum, gum_parser, scores

from structkit.core.formats.conll import format_conll, read_conll

CONFIGS = ["parser-fast", "parser-accurate", "parser-pretrained"]
FOLDER = WORK / "parsers"
WORKER = Path(__file__).parent / "peers/structkit_parser.py"


def first_words(n_words: int) -> tuple[Path, int]:
    """Write the start of the training text; repeating a short text would flatter our caches."""
    path, count = FOLDER / f"{n_words}-words.conllu", 0
    with path.open("w", encoding="utf-8") as file:
        for sentence in read_conll(gum("train")[0]):
            file.write(format_conll(sentence))
            if (count := count + len(sentence.words)) >= n_words:
                break
    return path, count


def time_ours(model: Path, precision: str, n_words: int) -> dict[str, float]:
    (source, count), (tiny, _) = first_words(n_words), first_words(1)
    cost = measure([sys.executable, WORKER, model, precision, tiny, source, FOLDER / "timed"])
    times = json.loads(cost.stdout)
    return {"words_per_second": count / times["parse"], "loading_seconds": times["load"]}


def time_peer(peer: Peer, n_words: int) -> dict[str, float]:
    run = parse(peer, first_words(n_words)[0], FOLDER / "timed.conllu")
    speed = run.words / run.parse_cpu_seconds
    return {"words_per_second": speed, "loading_seconds": run.load_cpu_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", nargs="+", default=CONFIGS, choices=CONFIGS)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--repeats", type=int, default=3, help="of the timings; the best is kept")
    parser.add_argument("--plot", type=Path, help="write accuracy against speed to this SVG file")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    models = {config: gum_parser(config) for config in options.configs}
    peers, gold = gum_peers(), gum(options.split)

    results: dict[str, dict[str, Any]] = {}
    for peer in peers:
        found = ask("evaluate", gold[0], parse(peer, gold[0], FOLDER / "peer.conllu").output)
        minutes = peer.training["cpu_seconds"] / 60
        results[peer.name] = {"minutes": minutes, "uas": found["uas"], "las": found["las"]}
    for name, model in models.items():
        facts = ask("info", model)
        results[name] = {key: facts[key] for key in ("minutes", "epochs", "bytes", "dev")}
        results[name] |= scores(model, gold)

    for repeat in range(options.repeats):
        # The slow contenders are timed once, and on a fifth of the words.
        timed = {"spacy": time_peer(peers[0], 100_000)}
        timed |= {} if repeat else {"udpipe": time_peer(peers[1], 20_000)}
        for name, model in models.items():
            slow = name == "parser-pretrained"
            if not (slow and repeat):
                timed[name] = time_ours(model, "auto", 20_000 if slow else 100_000)
                timed[f"{name} fp32"] = time_ours(model, "fp32", 20_000 if slow else 100_000)
        for name, times in timed.items():
            row = results.setdefault(name, {})
            row |= times if times["words_per_second"] > row.get("words_per_second", 0) else {}
    for row in results.values():
        row["times_spacy"] = row["words_per_second"] / results["spacy"]["words_per_second"]
    report(results)
    if options.plot:
        points = {k: (v["words_per_second"], v["las"]) for k, v in results.items() if "las" in v}
        options.plot.write_text(draw(points), encoding="utf-8")


if __name__ == "__main__":
    main()
