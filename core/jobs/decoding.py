"""`decode`: run a trained parser or tagger over a file, streaming."""

import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from structkit.core.base.archive import ENGLISH_PARSER, read_manifest
from structkit.core.base.collector import rare_collections
from structkit.core.base.config import convert_setting, last_setting, read_settings
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import (
    PathArg,
    check_outputs,
    open_output,
    read_lines,
    require_file,
    suffix,
)
from structkit.core.base.parallel import Shard, read_shard
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats.kinds import choose_kind, kind_by_suffix
from structkit.core.jobs.evaluation import evaluate_files
from structkit.core.jobs.trees import warn_of_tree_suffix

if TYPE_CHECKING:
    from structkit.core.tagger.schema import Schema

_INPUT_KINDS = ("conll", "brackets", "labels", "tokens", "text")
_FORMATS = {"dependency": "conll", "constituency": "brackets", "labels": "labels"}
_CONTENTS = {"dependency": "CoNLL-U", "constituency": "brackets", "labels": "label rows"}
_FIRST_ROWS = {
    "conll": re.compile(r"1(\t[^\t]+){7}"),
    "brackets": re.compile(r"\([A-Z]* ?\([A-Z-]+ "),
    "labels": re.compile(r"(-BOS-|-DOCSTART-)\s|\S+(\t\S+)*[\t ][BIS]-[A-Z]+$"),
}
_LINES_TO_LOOK_AT = 20


def decode_file(
    model: PathArg | None,
    source: PathArg,
    output: PathArg | None = None,
    *,
    kind: str | None = None,
    output_dependency: PathArg | None = None,
    output_constituency: PathArg | None = None,
    output_labels: PathArg | None = None,
    output_json: PathArg | None = None,
    gold_dependency: PathArg | None = None,
    gold_constituency: PathArg | None = None,
    evalb_param: PathArg | None = None,
    nbest: int = 1,
    confidence: bool = False,
    shard: Shard | None = None,
    device: str | None = None,
    threads: int | None = None,
    precision: Literal["auto", "fp32", "bf16"] = "auto",
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Parse or tag `source`, and give counts, timings and any scores against the gold files.

    With no `model`, the English parser that ships is used.
    """
    started, model = time.perf_counter(), ENGLISH_PARSER if model is None else model
    if not Path(model).exists() and Path(f"{model}.model").exists():  # the original names a prefix
        model = f"{model}.model"
    named = {
        "dependency": output_dependency,
        "constituency": output_constituency,
        "labels": output_labels,
        "json": output_json,
    }
    given = {"dependency": gold_dependency, "constituency": gold_constituency}
    gold = {layer: path for layer, path in given.items() if path}
    check_outputs([output, *named.values()], [model, source, evalb_param, *gold.values()])
    for path in (source, *gold.values()):
        require_file(path)
    if gold and (shard or nbest > 1):
        raise UsageError("gold trees score one whole parse.", "Leave out --shard and --nbest.")
    if evalb_param and not gold_constituency:
        raise UsageError("--evalb-param has no gold brackets to score.", "Add --gold-constituency.")
    if kind is None and kind_by_suffix(source) == "text":
        _warn_unless_prose(source, reporter)
    kind = choose_kind(source, kind, _INPUT_KINDS)
    read_manifest(model)  # a bad model is refused before torch takes its seconds to load

    from structkit.core.nn.runtime import choose_runtime
    from structkit.core.tagger.inputs import read_examples
    from structkit.core.tagger.model import Model
    from structkit.core.tagger.outputs import WRITERS
    from structkit.core.tagger.parser import predict_stream

    loaded = Model.load(model, choose_runtime(device, threads, precision))
    schema, ready = loaded.schema, time.perf_counter()
    outputs = _choose_outputs(schema, output, named, list(gold), nbest > 1 or confidence)
    for what, target in outputs:
        _warn_of_suffix(target, what, reporter)
    if (nbest > 1 or confidence) and all(what == "labels" for what, _ in outputs):
        reporter.warn("label rows hold no alternatives or confidences; add --output-json.")
    examples = read_shard(lambda: read_examples(source, kind, loaded), shard, source)
    counts: Counter[str] = Counter(sentences=0, words=0, repaired=0)
    with ExitStack() as stack:
        stack.enter_context(rare_collections())
        streams = [
            (WRITERS[what], stack.enter_context(open_output(path))) for what, path in outputs
        ]
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with ExitStack() as copies:
            streams += [(WRITERS[g], copies.enter_context(open_output(scratch / g))) for g in gold]
            for example, prediction in predict_stream(loaded, examples, nbest, confidence):
                for write, stream in streams:
                    stream.write(write(example, prediction, schema))
                counts["sentences"] += 1
                counts["words"] += len(example.words)
                counts["repaired"] += prediction.repaired
                reporter.progress("words", counts["words"])
        seconds = time.perf_counter() - ready
        # Scoring comes before the outputs appear, so that gold that does not match leaves none.
        scores = {g: _score(g, path, scratch / g, source, evalb_param) for g, path in gold.items()}
    timings = {"loading_seconds": ready - started, "seconds": seconds}
    return {**counts, **timings, "words_per_second": round(counts["words"] / seconds), **scores}


def decoding_arguments(config: PathArg) -> dict[str, Any]:
    """Give `decode_file`'s arguments from one of the original's `status=decode` configs."""
    from structkit.core.tagger.original_keys import check_keys

    settings = read_settings(config)
    check_keys([setting for setting in settings if setting.key != "model_dir"])
    arguments: dict[str, Any] = {}
    keys = {"load_model_dir": "model", "raw_dir": "source", "decode_dir": "output_labels"}
    for key, argument in keys.items():
        if setting := last_setting(settings, key):
            arguments[argument] = convert_setting(setting, str)
    if setting := last_setting(settings, "nbest"):
        arguments["nbest"] = max(1, convert_setting(setting, int))
        if arguments["nbest"] > 1 and "output_labels" in arguments:
            arguments["output_json"] = f"{arguments['output_labels']}.nbest.jsonl"
    return arguments


def _choose_outputs(
    schema: "Schema",
    output: PathArg | None,
    named: dict[str, PathArg | None],
    scored: list[str],
    detailed: bool,
) -> list[tuple[str, PathArg | None]]:
    """Give each kind of output that is to be written, with its path; None is stdout."""
    layers = [layer for layer in ("dependency", "constituency") if layer in schema.main_layers]
    outputs: list[tuple[str, PathArg | None]] = [(k, p) for k, p in named.items() if p is not None]
    for what in [*scored, *dict(outputs)]:
        if what in ("dependency", "constituency") and what not in layers:
            remedy = f"Leave out the {what} options; `structkit info` lists a model's tasks."
            raise UsageError(f"this model does not predict {what} trees.", remedy)
    if output is None and outputs:
        return outputs
    # Label rows have no room for alternatives or confidences, so they must be asked for.
    able = [*layers, *(["json", "labels"] if detailed else ["labels", "json"])]
    wanted = _output_by_suffix(output)
    return [*outputs, (wanted if wanted in able else able[0], output)]


def _output_by_suffix(path: PathArg | None) -> str | None:
    if suffix(path or "") in (".jsonl", ".json"):
        return "json"
    return next((what for what in _FORMATS if _FORMATS[what] == kind_by_suffix(path or "")), None)


def _warn_of_suffix(path: PathArg | None, what: str, reporter: Reporter) -> None:
    wanted = _output_by_suffix(path)
    if {what, wanted} == {"dependency", "constituency"}:
        warn_of_tree_suffix(path, what, reporter)
    elif wanted and wanted != what:
        got, named = (_CONTENTS.get(name, "JSON Lines") for name in (what, wanted))
        reporter.warn(f"{path} gets {got}, although its suffix is for {named}.")


def _warn_unless_prose(source: PathArg, reporter: Reporter) -> None:
    """Treebanks and label files are often saved as `.txt`, and would parse without an error."""
    if not Path(source).is_file():  # a named pipe can be read only once
        return
    for number, text in islice(read_lines(source), _LINES_TO_LOOK_AT):
        if kind := next((kind for kind, row in _FIRST_ROWS.items() if row.match(text)), None):
            reporter.warn(f"{source}:{number}: read as running text; did you mean --from {kind}?")
            return


def _score(
    layer: str, gold: PathArg, system: Path, source: PathArg, evalb_param: PathArg | None
) -> dict[str, Any]:
    parameters = evalb_param if layer == "constituency" else None
    try:
        scores = evaluate_files(gold, system, kind=_FORMATS[layer], evalb_param=parameters)
    except InputError as error:  # the user knows their input, and not the scratch file's lines
        place = re.compile(rf"{re.escape(str(system))}(:\d+)?")
        cause, remedy = (place.sub(lambda _: str(source), t) for t in (error.cause, error.remedy))
        path, line = (source, None) if error.path == str(system) else (error.path, error.line)
        raise InputError(path, line, cause, remedy) from None
    shown = ("upos", "uas", "las", "precision", "recall", "f1", "errors", "skipped")
    return {key: scores[key] for key in shown if key in scores}
