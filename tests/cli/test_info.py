import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from structkit.core.base.archive import save_model

HISTORY = [
    {"epoch": e, "minutes": e / 9, "loss": 1 / e, "las": 70.0 + e, "score": 0} for e in (1, 2, 3)
]
MANIFEST = {
    "config": {"learning_rate": 1.234, "name": "\x1b[2J"},
    "summary": {"tasks": ["upos", "head"], "dev": {"las": 73.0}},
    "history": HISTORY,
    "vocabulary": ["unlisted"],
}


@pytest.fixture
def model(run):
    save_model("a.model", "tagger", MANIFEST, {})
    return "a.model"


def test_json(run, model):
    facts = run("info", model, "--json").json

    assert (facts["kind"], facts["bytes"]) == ("tagger", Path(model).stat().st_size)
    assert (facts["dev"], facts["config"], facts["history"]) == (
        {"las": 73},
        MANIFEST["config"],
        HISTORY,
    )
    assert "vocabulary" not in facts


def test_text_keeps_settings_exact_and_controls_harmless(run, model):
    lines = [" ".join(line.split()) for line in run("info", model).out.splitlines()]

    assert {"tasks upos, head", "las 73.00", "learning_rate 1.234", "name \\x1b[2J"} <= set(lines)


def test_the_learning_curve(run, model):
    text = run("info", model, "--plot").out
    run("info", model, "--plot", "-o", "curve.svg")

    assert text.count("●") == 2 * (3 + 1) and "● loss" in text and "● las" in text
    labels = set(ElementTree.parse("curve.svg").getroot().itertext())
    assert {"loss", "las", "epoch"} <= labels and not {"minutes", "score"} & labels


def test_a_crfs_passes_are_the_axis(run):
    save_model("a.model", "crf", {"history": [{"pass": 5, "dual": 1, "gap": 2, "seconds": 3}]}, {})

    lines = run("info", "a.model", "--plot").out.splitlines()

    assert [line for line in lines if line.isalpha()] == ["dual", "gap"]


@pytest.mark.parametrize(
    ("kind", "summary", "scale"),
    [("crf", {}, 1), ("crf-chain", {"dev_accuracy": 0.9}, 1), ("crf-chain", {"dev_f1": 90}, 100)],
)
def test_a_crfs_dev_scores_are_drawn_in_percent(run, kind, summary, scale):
    history = [{"pass": 1, "dev": 0.5 * scale}, {"pass": 2, "dev": 0.9 * scale}]
    save_model("a.model", kind, {"summary": summary, "history": history}, {})
    run("info", "a.model", "--plot", "-o", "curve.svg")

    assert {"50", "90"} <= set(ElementTree.parse("curve.svg").getroot().itertext())


def test_faults(run, model):
    save_model("flat.model", "srk", {}, {})
    save_model("odd.model", "srk", {"history": [1]}, {})
    Path("cut.model").write_bytes(Path(model).read_bytes()[:-30])

    assert "no learning curve" in run("info", "flat.model", "--plot", code=1).err
    assert run("info", "odd.model", code=1).err.startswith("odd.model: the model is damaged")
    assert run("info", "cut.model", code=1).err.startswith("cut.model: this is not a whole")
    assert "no such file" in run("info", "absent.model", code=2).err
    assert "also an input" in run("info", model, "--plot", "-o", model, code=2).err
    assert "--plot" in run("info", model, "-o", "a.svg", code=2).err
    assert run("info", model, "--plot", "-o", "a.png", code=2).err.endswith(".html or .txt.\n")


def test_every_stored_model_is_described(run, samples):
    models = sorted((samples.parent / "tests/stored").rglob("*.model"))

    assert models
    for path in models:
        assert run("info", path).out.split()[:2] == [
            "kind",
            run("info", path, "--json").json["kind"],
        ]


def test_info_does_not_import_torch(model):
    command = [sys.executable, "-X", "importtime", "-m", "structkit.cli", "info", model, "--plot"]

    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "| structkit.core.jobs.describing" in imports and " torch" not in imports
