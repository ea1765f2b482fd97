import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="there is no make")
# Stands in for structkit: logs its arguments, and writes its last one if that is an output.
RECORDER = """\
echo "$*" >> calls
for last; do :; done
case "$1" in evaluate) ;; *) test ! -e fail && touch "$last" ;; esac
"""


def test_a_new_project(run, samples):
    run("init", "new/prøject")

    folder = Path("new/prøject")
    assert sorted(path.name for path in folder.iterdir()) == ["Makefile", "configs", "data_samples"]
    assert (folder / "Makefile").read_bytes() == (samples / "pipeline.mk").read_bytes()
    for name in ("configs/parser-fast.yaml", "data_samples/parsing/train.ptb"):
        assert (folder / name).read_bytes() == (samples.parent / name).read_bytes()
    assert not list(folder.rglob("__*"))


def test_a_users_files_are_never_replaced(run):
    run("init", ".")
    Path("Makefile").write_text("mine")
    Path("data_samples/README.md").unlink()
    Path("configs/parser-fast.yaml").unlink()
    Path("configs/parser-fast.yaml").symlink_to("absent")

    assert run("init", ".").err.splitlines() == [
        "Kept your configs/parser-fast.yaml.",
        "Kept your Makefile.",
        "Wrote 1 file in '.'.",
    ]
    assert Path("Makefile").read_text() == "mine" and not Path("configs/absent").exists()


def test_a_file_in_the_way_stops_it_before_anything_is_written(run):
    Path("data_samples").touch()

    assert "cannot write" in run("init", ".", code=2).err
    assert "is a file" in run("init", "data_samples", code=2).err
    assert list(Path().iterdir()) == [Path("data_samples")]


def make(*arguments):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return subprocess.run(
        ["make", "-j2", *arguments], env=environment, capture_output=True, text=True
    )


@pytest.fixture
def steps(run):
    """Run the pipeline, and list the commands that it started."""
    run("init", ".")
    Path("recorder").write_text(RECORDER)

    def make_steps(*arguments, touch=None, code=0):
        for path in Path().rglob("*"):  # whatever happens next is later, on any file system
            os.utime(path, ns=(path.stat().st_mtime_ns - 10**10,) * 2)
        if touch:
            Path(touch).touch()
        Path("calls").write_text("")
        done = make("STRUCTKIT=sh recorder", *arguments)
        assert done.returncode == code, done.stderr
        return sorted(Path("calls").read_text().splitlines())

    return make_steps


def initials(calls):
    return "".join(call[0] for call in calls)


@needs_make
def test_the_pipeline_redoes_only_what_changed(steps):
    whole_run = "ddddeeeertt"  # decode, evaluate, results, train
    Path("configs/base.yaml").write_text("epochs: 1\n")
    Path("configs/mine.yaml").write_text("extends: 'configs/base.yaml'  # shared\r\n")
    both = "CONFIGS=parser-fast mine", "LAYERS_mine=dependency"

    assert initials(steps()) == whole_run
    assert initials(steps()) == ""
    assert initials(steps(touch="data_samples/parsing/test.ptb")) == "ddeer"
    assert initials(steps("SEEDS=1 2 3")) == "ddeert"
    assert initials(steps()) == "r"
    assert initials(steps(*both)) == "ddeertt"
    assert initials(steps(*both, touch="configs/base.yaml")) == "ddeertt"
    assert initials(steps(touch="data_samples/parsing/dev.conllu")) == whole_run
    assert initials(steps("TRAIN_OPTIONS=--set 'weights=1,2'")) == whole_run


@needs_make
def test_a_dry_run_lists_only_what_is_due(steps):
    def due(*arguments):
        lines = make("-n", *arguments).stdout.splitlines()
        return sorted(line.split()[1] for line in lines if line.startswith("structkit "))

    steps()

    assert due() == []
    assert due("SEEDS=1 3") == ["decode", "decode", "evaluate", "evaluate", "results", "train"]
    assert due("TRAIN_OPTIONS=").count("train") == 2
    assert steps() == []


@needs_make
def test_a_killed_run_resumes_unless_its_inputs_changed(steps):
    Path("fail").touch()
    assert initials(steps("SEEDS=1", code=2)) == "t"
    Path("fail").unlink()

    assert "--resume" in steps("SEEDS=1", touch="runs/parser-fast/seed1/model.partial")[-1]
    assert "--resume" not in steps("SEEDS=1", touch="configs/parser-fast.yaml")[-1]


@needs_make
def test_the_pipeline_ends_with_a_table_of_real_scores(run):
    run("init", ".")
    real = f"STRUCTKIT={sys.executable} -m structkit.cli"

    done = make(real, "SEEDS=1", "TRAIN_OPTIONS=--set max_steps=2")

    assert done.returncode == 0, done.stderr
    heading, row = (line.split() for line in done.stdout.splitlines()[-2:])
    assert heading == ["experiment", "runs", "uas", "las", "upos", "f1"]
    assert row[:2] == ["parser-fast", "1"] and all(0 <= float(score) <= 100 for score in row[2:])
