"""A chunker from label files, beside python-crfsuite."""

from pathlib import Path

from _common import STRUCTKIT, ask, best_costs, corpus, save, unpack
from _environments import PEER_SCRIPTS, crfsuite_python

from timed import Run, Table


def conll_2000(split: str, run: Run) -> Path:
    path = unpack(corpus(f"crf/data/conll2000/{split}.txt.xz"), run.folder / f"{split}.tsv")
    if run.is_smoke:
        save(path, "\n\n".join(path.read_text("utf-8").split("\n\n")[:30]) + "\n\n")
    return path


def chunking(run: Run) -> Table:
    training, test = conll_2000("train", run), conll_2000("test", run)
    peer = [crfsuite_python(), PEER_SCRIPTS / "crfsuite_chunker.py"]
    their_model, our_model = run.folder / "crfsuite.model", run.folder / "structkit.model"
    outputs = {name: run.folder / f"{name}.tsv" for name in ("CRFsuite", "structkit")}
    ours = ["--model", our_model, "-o", outputs["structkit"], "--threads", 1]
    fitting = {
        "CRFsuite": [*peer, "fit", training, their_model],
        "structkit": [*STRUCTKIT, "crf-fit", training, "-o", our_model, "--threads", 1],
    }
    tagging = {
        "CRFsuite": [*peer, "tag", test, their_model, outputs["CRFsuite"]],
        "structkit": [*STRUCTKIT, "crf-predict", test, *ours],
    }
    repeats = run.size(7)
    fits, tags = best_costs(fitting, 1), best_costs(tagging, repeats)
    rows = [["Tool", "Chunk F1", "Training seconds", "MB", "Tagging seconds", "MB"]]
    for name, output in outputs.items():
        fit, tag = fits[name], tags[name]
        row = [name, f"{ask('evaluate', test, output)['f1']:.2f}"]
        row += [f"{fit.cpu_seconds:.1f}", f"{fit.peak_megabytes:.0f}"]
        row += [f"{tag.cpu_seconds:.2f}", f"{tag.peak_megabytes:.0f}"]
        rows.append(row)
    return Table(
        f"Whole commands on all of CoNLL-2000; tagging is the best of {repeats}. python-crfsuite "
        "0.9.12 takes 50 steps with `c2=0.05`, on words and tags in a window of five, their pairs "
        "and the tags' triples. Ours has its defaults, which add shapes and affixes, and also "
        "scores its labels.",
        rows,
    )
