"""The string re-writing kernel from file to file: `srk`, `srk-fit` and `srk-predict`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.config import Setting, build_config, parse_overrides, read_settings
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import PathArg, check_outputs, is_standard_stream, open_output
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats import gram as gram_files
from structkit.core.formats.pair_columns import Columns
from structkit.core.formats.pairs import read_pairs
from structkit.core.srk.classifier import Classifier, Decision
from structkit.core.srk.config import ClassifierConfig, KernelConfig, Method, parse_lengths
from structkit.core.srk.gram import Gram
from structkit.core.srk.labels import class_of
from structkit.core.structures.pair import Pair

__all__ = ["fit_classifier", "predict_labels", "write_gram"]
_DEFAULT_RULES = 5


def write_gram(
    pairs: PathArg,
    output: PathArg | None = None,
    *,
    against: PathArg | None = None,
    k: int | str | Sequence[int] = "1-4",
    lam: float = 1,
    normalize: bool = False,
    lowercase: bool = True,
    stem: bool = False,
    chars: bool = False,
    method: Method = "auto",
    input_format: str | None = None,
    output_format: str | None = None,
    columns: Columns | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Write the kernel of each of `pairs` (rows) with each of `against`; give a summary."""
    config = KernelConfig(
        k=parse_lengths(k),
        lam=lam,
        normalize=normalize,
        lowercase=lowercase,
        stem=stem,
        chars=chars,
        method=method,
    )
    output_format = gram_files.gram_format(output, output_format)
    check_outputs([output], [pairs, against])
    if against is not None and is_standard_stream(pairs) and is_standard_stream(against):
        raise UsageError("stdin cannot be read twice.", "Leave --against out for a square matrix.")
    rows = _read_some(pairs, input_format, columns, reporter)
    others = rows if against is None else _read_some(against, input_format, columns, reporter)
    blocks = Gram.of(others, config).blocks(None if others is rows else rows, threads, scheduler)
    blocks = _with_progress(blocks, len(rows), reporter)
    summary: dict[str, object] = {"rows": len(rows), "columns": len(others), "k": config.lengths}
    summary |= {"lam": config.lam, "normalize": config.normalize}
    if output_format == "npy":
        gram_files.write_npy(output, blocks, (len(rows), len(others)))
    elif output_format == "tsv":
        gram_files.write_tsv(output, blocks)
    else:
        classes = gram_files.libsvm_classes((p.label for p in others), (p.label for p in rows))
        labels = [classes[pair.label] if pair.label else "0" for pair in rows]
        gram_files.write_libsvm(output, blocks, labels, len(others))
        if any(name != number for name, number in classes.items()):
            summary["classes"] = classes
    return summary


def fit_classifier(
    pairs: PathArg,
    model: PathArg,
    *,
    config: PathArg | None = None,
    overrides: Iterable[str] | Mapping[str, Any] = (),
    input_format: str | None = None,
    columns: Columns | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
    **options: object,
) -> dict[str, object]:
    """Train on labelled pairs and write the model; give its summary.

    Config keys come from the file `config`, then `overrides`, then the `options` that are not None.
    """
    from structkit.core.srk.training import MOST_PAIRS, train  # scikit-learn is slow to import

    settings = _classifier_config(config, overrides, options)
    if is_standard_stream(model):
        raise UsageError("a model cannot go to stdout.", "Name a file with -o.")
    check_outputs([model], [pairs, config])
    examples = _read_some(pairs, input_format, columns, reporter, MOST_PAIRS + 1)
    classifier = train(examples, settings, threads, scheduler, reporter)
    classifier.save(model)
    return dict(classifier.summary)


def predict_labels(
    model: PathArg,
    pairs: PathArg,
    output: PathArg | None = None,
    *,
    explain: bool | int = False,
    input_format: str | None = None,
    columns: Columns | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Stream each pair's label and score as TSV, with the `explain` rules that weighed most.

    True asks for five rules. The summary scores the labels against any that the input has.
    """
    explain = _DEFAULT_RULES if explain is True else explain
    if explain < 0:
        raise UsageError(f"explain cannot be {explain}.", "Give True, or a number of rules.")
    check_outputs([output], [model, pairs])
    classifier = Classifier.load(model)
    asked, answered = tee(read_pairs(pairs, input_format, columns, reporter))
    decisions = classifier.decide(asked, explain, threads, scheduler)
    outcomes: Counter[tuple[str | None, str]] = Counter()
    incomplete = 0
    with open_output(output) as stream:
        print(*_header(explain), sep="\t", file=stream)
        for done, (decision, pair) in enumerate(zip(decisions, answered, strict=True), 1):
            print(*_cells(decision, explain), sep="\t", file=stream)
            outcomes[pair.label, decision.label] += 1
            incomplete += not decision.complete
            reporter.progress("pairs", done)
    if incomplete:
        reporter.warn(
            f"{incomplete} explanation(s) leave out pairs that have too many rules to list; "
            "the scores count them all."
        )
    return _scores(outcomes, classifier.machines.classes, reporter)


def _classifier_config(
    config: PathArg | None,
    overrides: Iterable[str] | Mapping[str, Any],
    options: Mapping[str, object],
) -> ClassifierConfig:
    """Check the settings one by one, so that a fault is reported where it was written."""
    written = (read_settings(config) if config else []) + parse_overrides(overrides)
    for setting in written:
        try:
            build_config(ClassifierConfig, [setting])
        except UsageError as error:
            raise setting.error(error.cause, error.remedy) from None
    given = [
        Setting(key, _builtin(value), key) for key, value in options.items() if value is not None
    ]
    try:
        return build_config(ClassifierConfig, written + given)
    except InputError as error:
        raise UsageError(error.cause, error.remedy) from None


def _builtin(value: object) -> object:
    """Turn ranges and numpy's values, as in `C=np.logspace(-2, 1, 4)`, into Python's own."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(_builtin, value)) if isinstance(value, range | list | tuple) else value


def _read_some(
    path: PathArg,
    input_format: str | None,
    columns: Columns | None,
    reporter: Reporter,
    most: int | None = None,
) -> list[Pair]:
    if not (pairs := list(islice(read_pairs(path, input_format, columns, reporter), most))):
        raise InputError(path, 1, "there are no pairs.", "Give a source and a target in each row.")
    return pairs


def _with_progress(
    blocks: Iterable[NDArray[np.float64]], n_rows: int, reporter: Reporter
) -> Iterator[NDArray[np.float64]]:
    done = 0
    for block in blocks:
        yield block
        done += len(block)
        reporter.progress("rows", done, n_rows)


def _header(explain: int) -> list[str]:
    parts = ["bias", "overlap", "rewriting"] if explain else []
    rules = [f"{name}_{n}" for n in range(1, explain + 1) for name in ("rule", "weight")]
    return ["label", "score", *parts, *rules]


def _cells(decision: Decision, explain: int) -> list[str]:
    is_formula = re.match(r"=.|[-+@].*[(|!]", decision.label)
    cells = [f"'{decision.label}" if is_formula else decision.label, f"{decision.score:.6f}"]
    if explain:
        cells += [f"{part:.6f}" for part in (decision.bias, decision.overlap, decision.rewriting)]
        for rule in decision.rules:
            cells += [str(rule), f"{rule.weight:.6f}"]
        cells += ["", ""] * (explain - len(decision.rules))
    return cells


def _scores(
    outcomes: Counter[tuple[str | None, str]], classes: list[str], reporter: Reporter
) -> dict[str, object]:
    """Sum up the counts of (gold label, predicted label), as percentages."""
    summary: dict[str, object] = {"pairs": outcomes.total()}
    gold: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for (label, guess), count in outcomes.items():
        if label is not None:
            truth = class_of(label, classes)
            gold[truth] += count
            predicted[guess] += count
            right[guess] += count * (truth == guess)
    if unknown := sorted(set(gold) - set(classes)):
        reporter.warn(f"labels that the model does not know count as errors: {unknown[:5]}.")
    if gold:
        summary["labelled"] = gold.total()
        summary["accuracy"] = 100 * right.total() / gold.total()
        summary["f1"] = {c: 200 * right[c] / max(1, gold[c] + predicted[c]) for c in classes}
    return summary
