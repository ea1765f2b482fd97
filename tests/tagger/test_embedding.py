"""The parser inside other programs: without torch, across a fork, and as a co-process."""

import json
import pickle
import select
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from structkit.core.tagger import Parser

ROOT = Path(__file__).parent.parent.parent
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; import structkit.cli._main as m; m.main()"


def python(*arguments, **options):
    command = [sys.executable, "-c", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def test_the_requirements_without_torch_are_the_other_dependencies():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "requirements-without-torch.txt").read_text().splitlines()
    listed = [line for line in lines if not line.startswith("#")]
    assert listed == [name for name in declared if not name.startswith("torch")]


@pytest.mark.parametrize("model", ["core/models/english.model", "tests/stored/v1/pieces.model"])
def test_decoding_needs_no_torch(model):
    pytest.importorskip("tokenizers")
    job = ["decode", "--model", ROOT / model, "--from", "text", "-", "--nbest", 2, "--confidence"]
    done = python(WITHOUT_TORCH, *job, input="Owls hunt mice.")
    assert done.returncode == 0 and done.stdout.count("\troot\t") == 2, done.stderr


@pytest.mark.parametrize(
    "options", [["--precision", "fp32"], ["--model", ROOT / "tests/stored/v1/encoder.model"]]
)
def test_what_needs_torch_names_the_install_step(options):
    done = python(WITHOUT_TORCH, "decode", "--from", "text", "-", *options, input="Hi")
    assert done.returncode == 2 and "pip install torch" in done.stderr
    assert "Traceback" not in done.stderr


def test_one_sentence_imports_no_heavy_library():
    script = (
        "import sys; from structkit.core.tagger import Parser; Parser().parse('Hi.')[0].words;"
        "print(sys.modules.keys() & {'torch', 'scipy', 'nltk', 'joblib', 'sklearn', 'yaml'})"
    )
    assert python(script).stdout == "set()\n"


HOST = """
import gc, multiprocessing, os, sys, threading, warnings
import torch
import structkit.core.tagger.scorers.torch_scorer
from structkit.core.tagger import Parser

def settings():
    random = torch.get_rng_state().tolist()
    process = gc.get_threshold(), dict(os.environ), threading.active_count(), warnings.filters[:]
    return torch.get_num_threads(), torch.is_grad_enabled(), random, process

def heads(text):
    return [parse.prediction.dependencies.heads for parse in parser.parse(text)]

torch.set_num_threads(3)
before, text = settings(), "The owl saw a mouse. " * 900
parser = Parser(threads=2, precision=sys.argv[1])
expected = heads(text)
assert settings() == before
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(heads, [text, text]).get(200) == [expected, expected]
"""


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_parser_changes_no_setting_and_survives_a_fork(precision):
    done = python(HOST, precision)
    assert done.returncode == 0, done.stderr


def test_threads_share_a_parser_and_other_processes_get_a_copy():
    parser, texts = Parser(), [f"Owl {i} saw {'a very ' * i}small mouse." for i in range(40)]
    expected = [parser.parse(text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(parser.parse, texts)) == expected
    (parse,) = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(parser)).parse(texts[1])))
    assert (parse.tree, parse.dependencies) == (expected[1][0].tree, expected[1][0].dependencies)


@pytest.mark.parametrize(
    ("kind", "line"),
    [("text", "Owls hoot."), ("tokens", "Owls hoot ."), ("documents", '{"text": "Owls hoot."}')],
)
def test_line_by_line_answers_before_the_next_line(kind, line):
    job = ["decode", "-", "--from", kind, "--line-by-line", "--output-json", "-", "--threads", "2"]
    command = ["env", "-u", "PYTHONUNBUFFERED", sys.executable, "-m", "structkit.cli", *job]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            for _ in range(3):
                process.stdin.write(f"{line}\n".encode())
                process.stdin.flush()
                assert select.select([process.stdout], [], [], 120)[0]
                assert json.loads(process.stdout.readline())["words"] == ["Owls", "hoot", "."]
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_line_by_line_numbers_on_and_refuses_formats_with_several_lines_to_a_sentence(run):
    out = run("decode", "-", "--from", "text", "--line-by-line", stdin="Go. Run.\n\nhide\n").out
    assert [line[-1] for line in out.splitlines() if "sent_id" in line] == ["1", "2", "3"]
    assert "stand alone" in run("decode", "-", "--from", "conll", "--line-by-line", code=2).err


def test_words_may_be_of_any_subclass_of_str():
    parser, words = Parser(), ["Owls", "hoot"]
    (plain,), (from_array,) = parser.parse([words]), parser.parse(np.array([words]))
    assert from_array.words == plain.words and from_array.tree == plain.tree
