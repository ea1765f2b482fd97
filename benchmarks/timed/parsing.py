"""The English model beside spaCy's en_core_web_sm on raw text: speed, start-up and growth."""

import json
import re
import sys
from collections import defaultdict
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


def beside_spacy(run: Run) -> Table:
    text = save(run.folder / "text.txt", english_text(run.size(100_000, 5000)))
    sentence = save(run.folder / "sentence.txt", SENTENCE)
    sets = [name for name in INSTRUCTION_SETS if name in (Kernels().name, "avx2")]
    repeats = run.size(3)
    starts = []
    times: defaultdict[str, list[float]] = defaultdict(list)
    clock: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(repeats):
        for pipeline in LEFT_OUT:
            theirs = measure(spacy_command(pipeline, "pipe", text))
            times[pipeline].append(printed_seconds(theirs))
        for name in sets:
            starts.append(measure(decode_command(sentence)).cpu_seconds)
            command = measure(decode_command(text), STRUCTKIT_INSTRUCTIONS=name)
            times[f"`decode`, {name}"].append(command.cpu_seconds)
            python = measure(parser_command("parse", text), STRUCTKIT_INSTRUCTIONS=name)
            times[f"`Parser.parse`, {name}"].append(printed_seconds(python))
        for threads in (1, 2):
            summary = json.loads(measure(decode_command(text, threads)).stdout)
            clock[f"{threads} threads"].append(summary["seconds"])
        clock["2 processes"].append(seconds_side_by_side(text) / 2)

    for name in sets:  # a slow start, taken from a quick run, would flatter us
        times[f"`decode`, {name}"] = [own - min(starts) for own in times[f"`decode`, {name}"]]
    speeds = {name: summary["words"] / min(seconds) for name, seconds in times.items()}
    gains = {name: min(clock["1 threads"]) / min(own) for name, own in clock.items()}
    ratios = ["Times the whole pipeline", "Times tagger and parser", "The same, by medians"]
    rows = [["Parser", "Words a second", *ratios]]
    for name, speed in speeds.items():
        ratios = [f"{speed / speeds[pipeline]:.1f}" for pipeline in LEFT_OUT]
        by_medians = median(times[TAGGER_AND_PARSER]) / median(times[name])
        rows.append([name, f"{round(speed, -2):,.0f}", *ratios, f"{by_medians:.1f}"])
    bars = {f"structkit, {name}": speeds[f"`decode`, {name}"] for name in sets}
    bars |= {pipeline: speeds[pipeline] for pipeline in LEFT_OUT}
    return Table(
        f"The English model and spaCy {theirs.stdout.split()[0]}'s `en_core_web_sm` parse the same "
        f"{summary['words']:,} words of mixed raw text; best of {repeats}, without start-up. "
        f"Ours predicts {predicted()} in every row, and `decode` writes them to disk. spaCy runs "
        "through `pipe` in batches of 64, has no phrase trees and writes nothing.",
        rows,
        f"By the clock, `decode` is {gains['2 threads']:.2f} times as fast on two threads as on "
        f"one. Two separate processes do {gains['2 processes']:.2f} times the work of one here.",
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
