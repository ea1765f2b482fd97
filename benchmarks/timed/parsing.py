"""The English model beside spaCy's en_core_web_sm on raw text: speed, start-up and growth."""

import json
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median

from _common import STRUCTKIT, Cost, best_costs, measure, save
from _environments import PEER_SCRIPTS, english_spacy_python

from structkit.core.base.archive import read_manifest
from structkit.core.kernels.layers import INSTRUCTION_SETS, Kernels
from structkit.core.models import ENGLISH_PARSER
from timed import Run, Table
from timed.texts import english_text, random_text

WHOLE, TAGGER_AND_PARSER = "spaCy, whole pipeline", "spaCy, tagger and parser"
LEFT_OUT = {WHOLE: [], TAGGER_AND_PARSER: ["ner", "lemmatizer"]}
SENTENCE = "The committee in Boston did not publish the report that it had promised for May."


def decode_command(text: Path, threads: int = 1) -> list[object]:
    outputs = ["-o", text.with_suffix(".conllu"), "--output-constituency", text.with_suffix(".ptb")]
    return [*STRUCTKIT, "decode", text, *outputs, "--threads", threads, "--json"]


def spacy_command(pipeline: str, way: str, text: Path) -> list[object]:
    return [english_spacy_python(), PEER_SCRIPTS / "spacy_text.py", way, text, *LEFT_OUT[pipeline]]


def parser_command(way: str, text: Path) -> list[object]:
    return [sys.executable, PEER_SCRIPTS / "structkit_text.py", way, text]


def printed_seconds(cost: Cost) -> float:
    return float(cost.stdout.split()[-1])


def predicted() -> str:
    """List what the English model predicts."""
    schema = read_manifest(ENGLISH_PARSER)["schema"]
    optional = {"lemmas": "lemmas", "feats": "features", "spans": "entities"}
    columns = ["tags", *(name for key, name in optional.items() if schema.get(key))]
    return f"{', '.join(columns)} and both trees"


def seconds_side_by_side(text: Path) -> float:
    """Time two `decode` processes at once, which shows what the machine's second core is worth."""
    copies = [text, save(text.with_stem("copy"), text.read_text("utf-8"))]
    with ThreadPoolExecutor(2) as pool:
        costs = pool.map(measure, map(decode_command, copies))
    return mean(json.loads(cost.stdout)["seconds"] for cost in costs)


def thread_gains(text: Path, repeats: int) -> str:
    """Say what a second thread gains by the clock, and what a second process does."""

    def seconds(threads: int) -> float:
        return float(json.loads(measure(decode_command(text, threads)).stdout)["seconds"])

    rounds = [(seconds(1), seconds(2), seconds_side_by_side(text) / 2) for _ in range(repeats)]
    one, threads, processes = map(median, zip(*rounds, strict=True))
    return (
        f"By the clock, `decode` is {one / threads:.2f} times as fast on two threads as on one, "
        f"and two separate processes do {one / processes:.2f} times the work; medians of {repeats}."
    )


def on_one_core(commands: dict[str, Sequence[object]]) -> dict[str, list[Cost]]:
    """Run all the commands at once on one core, each again and again until all have run once.

    So every one meets the same changes in a shared machine's speed, which taking turns does not
    ensure.
    """
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    core = min(os.sched_getaffinity(0))

    def repeat(name: str) -> None:
        os.sched_setaffinity(0, {core})  # for this thread, and so for the processes that it starts
        try:
            while not all(costs.values()):
                costs[name].append(measure(commands[name]))
        except BaseException:
            costs.clear()  # this ends the other threads
            raise

    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(repeat, commands))
    return costs


def beside_spacy(run: Run) -> Table:
    content = english_text(run.size(100_000, 5000))
    text = save(run.folder / "text.txt", content)
    n_words = json.loads(measure(decode_command(text)).stdout)["words"]
    sets = [name for name in INSTRUCTION_SETS if name in (Kernels().name, "avx2")]
    commands: dict[str, Sequence[object]] = {
        pipeline: spacy_command(pipeline, "pipe", text) for pipeline in LEFT_OUT
    }
    for name in sets:
        using = ["env", f"STRUCTKIT_INSTRUCTIONS={name}"]
        own_text = save(run.folder / f"{name}.txt", content)
        commands[f"`decode`, {name}"] = [*using, *decode_command(own_text)]
        commands[f"`Parser.parse`, {name}"] = [*using, *parser_command("parse", text)]
    commands["start-up"] = decode_command(save(run.folder / "sentence.txt", SENTENCE))
    costs = on_one_core(commands)
    starting = mean(cost.cpu_seconds for cost in costs.pop("start-up"))

    def seconds(name: str, cost: Cost) -> float:
        return cost.cpu_seconds - starting if name.startswith("`decode`") else printed_seconds(cost)

    speeds = {
        name: n_words / mean(seconds(name, cost) for cost in own) for name, own in costs.items()
    }
    rows = [["Parser", "Words a second", "Times the whole pipeline", "Times tagger and parser"]]
    for name, speed in speeds.items():
        ratios = [f"{speed / speeds[pipeline]:.1f}" for pipeline in LEFT_OUT]
        rows.append([name, f"{round(speed, -2):,.0f}", *ratios])
    bars = {f"structkit, {name}": speeds[f"`decode`, {name}"] for name in sets}
    bars |= {pipeline: speeds[pipeline] for pipeline in LEFT_OUT}
    version = costs[WHOLE][0].stdout.split()[0]
    return Table(
        f"The English model and spaCy {version}'s `en_core_web_sm` parse the same {n_words:,} "
        "words of mixed raw text. All rows run at once on one core, so that they meet the same "
        "machine, and repeat until the slowest is done; these are their means, without start-up. "
        f"Ours predicts {predicted()} in every row, and `decode` writes them to disk. spaCy runs "
        "through `pipe` in batches of 64, has no phrase trees and writes nothing.",
        rows,
        thread_gains(text, run.size(5)),
        {name: int(round(speed, -2)) for name, speed in bars.items()},
    )


def start_up(run: Run) -> Table:
    sentence = save(run.folder / "sentence.txt", SENTENCE)
    sentences = re.findall(r"(?m)^[A-Z][^.?!\n]{80,140}\.", english_text(100_000))
    sentences = sentences[: run.size(200, 5)]
    many = save(run.folder / "sentences.txt", "\n\n".join(sentences))
    starting = {name: spacy_command(name, "calls", sentence) for name in LEFT_OUT}
    calling = {name: spacy_command(name, "calls", many) for name in LEFT_OUT}
    starting["structkit"] = decode_command(sentence)
    calling["structkit"] = parser_command("calls", many)
    repeats = run.size(7)
    starts, calls = best_costs(starting, repeats), best_costs(calling, run.size(2))
    rows = [["Parser", "Seconds", "MB", "Milliseconds a call"]]
    for name, cost in starts.items():
        milliseconds = 1000 * printed_seconds(calls[name]) / len(sentences)
        rows.append(
            [name, f"{cost.cpu_seconds:.2f}", f"{cost.peak_megabytes:.0f}", f"{milliseconds:.2f}"]
        )
    return Table(
        f"A whole process parses one sentence; best of {repeats}. Then a loaded parser is called "
        f"on each of {len(sentences)} sentences in turn.",
        rows,
    )


def growth(run: Run) -> Table:
    small_size = run.size(100_000, 200)
    rows = [["Text", "Words, times", "Time, times", "Memory, times", "MB"]]
    for name, make_text in (("English", english_text), ("All-new words", random_text)):
        small, large = (
            measure(decode_command(save(run.folder / "text.txt", make_text(size))))
            for size in (small_size, 10 * small_size)
        )
        words = json.loads(large.stdout)["words"] / json.loads(small.stdout)["words"]
        time = large.cpu_seconds / small.cpu_seconds
        memory = large.peak_megabytes / small.peak_megabytes
        rows.append(
            [name, f"{words:.1f}", f"{time:.1f}", f"{memory:.2f}", f"{large.peak_megabytes:.0f}"]
        )
    return Table(
        f"The whole `decode` command on about {10 * small_size:,} words, against a tenth of that.",
        rows,
    )
