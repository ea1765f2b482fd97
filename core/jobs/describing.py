"""What a model file holds, read from its manifest alone."""

from pathlib import Path
from typing import Any

from structkit.core.base.archive import read_manifest, reading_model
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, check_outputs, open_output
from structkit.core.drawing.curves import CurveDrawing, Points
from structkit.core.drawing.figures import Figure, choose_style, write_figures

_AXES = ("epoch", "pass", "step")
_CLOCKS = ("minutes", "seconds")
_OWN_SCALE = ("loss", "objective", "gap", "primal", "dual", "rate")


def describe_model(path: PathArg) -> dict[str, Any]:
    """Return a model's `kind`, size in `bytes`, summary, `config`, versions and `history`."""
    manifest = read_manifest(path)
    with reading_model(path):
        identity = {"kind": manifest["kind"], "bytes": Path(path).stat().st_size}
        rest = {
            "config": dict(manifest.get("config", {})),
            "format_version": manifest["format_version"],
            "versions": dict(manifest["versions"]),
            "history": [dict(row) for row in manifest.get("history", [])],
        }
        return identity | dict(manifest.get("summary", {})) | identity | rest


def plot_history(path: PathArg, output: PathArg | None = None, style: str | None = None) -> None:
    """Draw the learning curve of a model or of a checkpoint, as `text`, `svg` or `html`."""
    check_outputs([output], [path])
    style = choose_style(output, style)
    description = describe_model(path)
    history = description["history"]
    axis = next((name for name in _AXES if all(_is_number(r.get(name)) for r in history)), "")
    series: dict[str, Points] = {}
    for number, row in enumerate(history, 1):
        for name, value in row.items():
            if name not in (*_AXES, *_CLOCKS) and _is_number(value):
                series.setdefault(name, []).append((row[axis] if axis else number, value))
    if not series:
        remedy = "Only models trained in passes have one."
        raise InputError(path, None, "this model has no learning curve.", remedy)
    if "dev" in series and (description["kind"] == "crf" or "dev_accuracy" in description):
        series["dev"] = [(step, 100 * share) for step, share in series["dev"]]  # stored from 0 to 1
    panels = {name: {name: series[name]} for name in series if name.endswith(_OWN_SCALE)}
    scores = {name: points for name, points in series.items() if name not in panels}
    if len(scores) > 1:
        scores.pop("score", None)  # it picks the checkpoint, and only repeats the others
    if scores:
        panels["scores"] = scores
    figures = (Figure(name, CurveDrawing(axis or "pass", lines)) for name, lines in panels.items())
    with open_output(output) as stream:
        write_figures(figures, stream, style, Path(path).name)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e100
