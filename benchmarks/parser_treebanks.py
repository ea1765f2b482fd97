"""The default config on small treebanks: from raw text, in one minute, and from another model."""

import argparse
import json
import re
from pathlib import Path

from _common import WORK, ask, corpora, corpus, measure, report
from _environments import PEER_SCRIPTS, udpipe_python
from _parsers import ONE_THREAD, gum_parser, scores, train

from structkit.core.base.config import build_config, parse_overrides, read_settings
from structkit.core.formats.brackets import format_brackets, read_brackets
from structkit.core.formats.conll import format_conll, read_conll
from structkit.core.models import ENGLISH_PARSER
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.training.grafting import affordable_copies
from structkit.core.tagger.training.treebanks import read_treebanks

TREEBANKS = ["wo_wtb", "ru_taiga", "lzh_kyoto"]
SCORES = ("words_f1", "sentences_f1", "upos", "feats", "lemmas", "uas", "las")
FOLDER = WORK / "parsers"
ADAPTING_SENTENCES = 200
EWT_GENRES = ("answers", "email", "newsgroup", "reviews", "weblog")


def split_of(treebank: str, split: str) -> Path:
    return next(corpus(f"parsing/data/{treebank}").glob(f"*-ud-{split}.conllu*"))


def raw_text(gold: Path) -> str:
    """Return a treebank's sentences run on, with a blank line at each paragraph mark."""
    parts = []
    for sentence in read_conll(gold):
        comments = [line for _, line in sentence.other_lines]
        if any(re.match(r"# *new(doc|par)", line) for line in comments):
            parts.append("\n\n")
        parts += [line.partition("= ")[2] for line in comments if line.startswith("# text = ")]
        parts.append("" if "SpaceAfter=No" in sentence.rows[-1][-1] else " ")
    return "".join(parts).strip()


def trained(treebank: str, minutes: float, *options: object) -> Path:
    name = "-".join(map(str, [treebank, f"{minutes:g}", *options[1::2]]))
    files = [split_of(treebank, "train")], [split_of(treebank, "dev")]
    return train(name, *files, *ONE_THREAD, "--max-minutes", minutes, *options)


def text_file(treebank: str, split: str) -> Path:
    path = FOLDER / f"{treebank}-{split}.txt"
    path.write_text(raw_text(split_of(treebank, split)), "utf-8")
    return path


def evaluate(gold: Path, parsed: Path) -> dict[str, float]:
    found = ask("evaluate", gold, parsed)
    return {key: round(found[key], 2) for key in SCORES}


def pipeline(treebank: str, minutes: float, split: str) -> dict[str, object]:
    """Score every column, from raw text and from gold words."""
    model, gold = trained(treebank, minutes), split_of(treebank, split)
    facts = ask("info", model)
    results: dict[str, object] = {key: facts[key] for key in ("minutes", "epochs")}
    for name, source in (("raw text", text_file(treebank, split)), ("gold words", gold)):
        parsed = FOLDER / "parsed.conllu"
        ask("decode", "--model", model, source, "--overwrite", "-o", parsed, "--threads", 1)
        results[name] = evaluate(gold, parsed)
    return results


def udpipe(treebank: str, minutes: float, split: str) -> dict[str, object]:
    """Train UDPipe's tokenizer, tagger and parser, and score them from raw text."""
    python = udpipe_python()
    worker = PEER_SCRIPTS / "udpipe_pipeline.py"
    data = [split_of(treebank, "train"), split_of(treebank, "dev")]
    parsed = FOLDER / f"udpipe-{treebank}.conllu"
    cost = measure([python, worker, *data, 60 * minutes, text_file(treebank, split), parsed])
    return {**json.loads(cost.stdout), "raw text": evaluate(split_of(treebank, split), parsed)}


def one_minute(treebank: str, minutes: float, split: str) -> dict[str, object]:
    """Compare the default with a run that has no grafts, unless the default makes none either."""
    budget = parse_overrides({"max_minutes": minutes, "threads": 1, "clock": "cpu"})
    config = build_config(TaggerConfig, read_settings("parser-fast") + budget)
    examples = read_treebanks([split_of(treebank, "train")], [], config)
    results: dict[str, object] = {"grafted copies": affordable_copies(examples, config)}
    if results["grafted copies"]:
        gold = [split_of(treebank, split)]
        without_grafts = trained(treebank, minutes, "--set", "grafted_words=0")
        results["default"] = scores(trained(treebank, minutes), gold)["las"]
        results["no grafts"] = scores(without_grafts, gold)["las"]
    return results


def model_that_lacks(domain: str) -> Path:
    """Return the English model, or one of GUM alone for a domain that the former has learnt."""
    return gum_parser("parser-fast") if domain in (*EWT_GENRES, "craft") else ENGLISH_PARSER


def adapting(start: Path, domain: str, minutes: float, split: str) -> dict[str, object]:
    """Train briefly on 200 sentences of a treebank, of a genre of EWT, or of CRAFT's phrases."""
    if domain == "craft":
        path = corpora() / "parsing/data/phrase-trees/craft.mrg.xz"
        trees = [format_brackets(tree) + "\n" for tree in read_brackets(path)]
        known, unseen = trees[: len(trees) // 2], trees[-600:]  # from different articles
        suffix, layer, key = "ptb", "constituency", "f1"
    else:
        known, unseen = _sentences(domain, "train"), _sentences(domain, split)
        suffix, layer, key = "conllu", "dependency", "las"
    sample, gold = FOLDER / f"{domain}-train.{suffix}", FOLDER / f"{domain}-{split}.{suffix}"
    spread = known[:: len(known) // ADAPTING_SENTENCES]
    sample.write_text("".join(spread[:ADAPTING_SENTENCES]), "utf-8")
    gold.write_text("".join(unseen), "utf-8")

    budget = (*ONE_THREAD, "--max-minutes", minutes)
    name = f"{domain}-{minutes:g}"
    models = {
        "unchanged": start,
        "from nothing": train(f"{name}-new", [sample], [], *budget),
        "adapted": train(f"{name}-{start.stem}", [sample], [], *budget, "--init", start),
    }
    flags = (gold, f"--gold-{layer}", gold, "-o", FOLDER / f"parsed.{suffix}", "--threads", 1)
    results: dict[str, object] = {}
    for kind, model in models.items():
        score = ask("decode", "--model", model, *flags)[layer][key]
        results[kind] = {key: round(score, 2), "minutes": ask("info", model)["minutes"]}
    return results


def _sentences(domain: str, split: str) -> list[str]:
    if domain in EWT_GENRES:
        return [text for text in _sentences("ewt", split) if f"# sent_id = {domain}-" in text]
    return list(map(format_conll, read_conll(split_of(domain, split))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["pipeline", "udpipe", "one-minute", "adapting"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--treebanks", nargs="+", default=TREEBANKS)
    parser.add_argument("--minutes", type=float, default=20, help="of CPU time, on one thread")
    parser.add_argument("--short-minutes", type=float, default=1, help="for the last two parts")
    parser.add_argument("--domains", nargs="+", default=["email", "craft", "en_atis"])
    parser.add_argument(
        "--start",
        type=Path,
        help="the model to adapt, which must not have learnt the domains",
    )
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for treebank in options.treebanks:
        if "pipeline" in options.parts:
            report({treebank: pipeline(treebank, options.minutes, options.split)})
        if "udpipe" in options.parts:
            report({f"{treebank}, UDPipe": udpipe(treebank, options.minutes, options.split)})
        if "one-minute" in options.parts:
            found = one_minute(treebank, options.short_minutes, options.split)
            report({f"{treebank}, LAS of a short run": found})
    if "adapting" in options.parts:
        for domain in options.domains:
            start = options.start or model_that_lacks(domain)
            found = adapting(start, domain, options.short_minutes, options.split)
            report({f"adapting to {domain}": found})


if __name__ == "__main__":
    main()
