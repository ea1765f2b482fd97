"""Writing figures as terminal text, as one SVG picture, or as one self-contained HTML page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import IO, Protocol

from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, suffix
from structkit.core.drawing.svg import ERROR, FAINT, FONT, INK, MARGIN, Canvas, text_width
from structkit.core.drawing.text import marked, printable

_SUFFIXES = {".txt": "text", ".svg": "svg", ".html": "html", ".htm": "html"}
_LINE_HEIGHT = 20
_PAGE = f"""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body {{ margin: 1.5rem; font: 15px/1.4 system-ui, sans-serif; color: {INK}; background: #fff }}
h1 {{ font-size: 1.2rem; overflow-wrap: anywhere }}
figure {{ margin: 0; padding: 1rem 0; border-top: 1px solid #dde1e8 }}
figcaption {{ color: {FAINT}; overflow-wrap: anywhere }}
figure > div {{ overflow-x: auto }}
/* A picture shrinks to fit the window while it stays legible, and then scrolls. */
svg {{ width: 100%; height: auto }}
ul {{ margin: 0; color: {ERROR}; overflow-wrap: anywhere }}
</style>
"""


class Drawing(Protocol):
    def lines(self, color: bool) -> Iterable[str]: ...

    def canvas(self) -> Canvas: ...


@dataclass(frozen=True, slots=True)
class Stacked:
    """Several drawings of one sentence, each below the last."""

    drawings: list[Drawing]

    def lines(self, color: bool) -> Iterator[str]:
        for drawing in self.drawings:
            yield from drawing.lines(color)

    def canvas(self) -> Canvas:
        canvas = Canvas()
        for drawing in self.drawings:
            canvas.add_below(drawing.canvas())
        return canvas


@dataclass(frozen=True, slots=True)
class Figure:
    """A drawing, its caption, and the gold parts that it lacks. `errors` counts all differences."""

    caption: str
    drawing: Drawing
    errors: int = 0
    missing: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        noun = "error" if self.errors == 1 else "errors"
        errors = f"  [{self.errors} {noun}]" if self.errors else ""
        return printable(self.caption) + errors


def choose_style(output: PathArg | None, given: str | None) -> str:
    """Return `text`, `svg` or `html`: the one asked for, else by the output's suffix, or text."""
    if given is not None and given.lower() in _SUFFIXES.values():
        return given.lower()
    if given is None and (output is None or not suffix(output)):
        return "text"
    if given is None and output is not None and suffix(output) in _SUFFIXES:
        return _SUFFIXES[suffix(output)]
    remedy = "Use text, svg or html." if given else "End the name in .svg, .html or .txt."
    raise UsageError(f"{given or output}: this is no picture format that structkit writes.", remedy)


def write_figures(
    figures: Iterable[Figure], stream: IO[str], style: str, title: str, color: bool = False
) -> None:
    """Write the figures as one `text`, `html` or `svg` document."""
    if style == "text":
        _write_text(figures, stream, color)
    elif style == "html":
        _write_html(figures, stream, escape(printable(title)))
    else:
        _write_svg(figures, stream)


def _write_text(figures: Iterable[Figure], stream: IO[str], color: bool) -> None:
    for figure in figures:
        stream.write(f"{figure.heading}\n")
        stream.writelines(f"{line.rstrip()}\n" for line in figure.drawing.lines(color))
        stream.writelines(f"{marked(printable(part), color)}\n" for part in figure.missing)
        stream.write("\n")


def _write_html(figures: Iterable[Figure], stream: IO[str], title: str) -> None:
    stream.write(f"{_PAGE}<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>\n")
    for figure in figures:
        stream.write(f"<figure>\n<figcaption>{escape(figure.heading)}</figcaption>\n")
        canvas = figure.drawing.canvas()
        widths = f"min-width: {0.75 * canvas.width:.0f}px; max-width: {canvas.width:.0f}px"
        stream.write(f'<div><div style="{widths}">')
        write_element(canvas, stream)
        missing = "".join(f"<li>{escape(printable(part))}</li>" for part in figure.missing)
        stream.write(f"</div></div>{f'<ul>{missing}</ul>' if missing else ''}\n</figure>\n")
    stream.write("</body>\n</html>\n")


def _write_svg(figures: Iterable[Figure], stream: IO[str]) -> None:
    sheet = Canvas(2 * MARGIN, MARGIN, ['<rect width="100%" height="100%" fill="#fff"/>'])

    def write_line(text: str, color: str) -> None:
        sheet.height += _LINE_HEIGHT
        sheet.width = max(sheet.width, text_width(text, 13) + 2 * MARGIN)
        sheet.text(MARGIN, sheet.height - 6, text, color, 13, anchor="start")

    for figure in figures:
        write_line(figure.heading, FAINT)
        sheet.add_below(figure.drawing.canvas())
        for part in figure.missing:
            write_line(part, ERROR)
        sheet.height += MARGIN
    write_element(sheet, stream)


def write_element(canvas: Canvas, stream: IO[str]) -> None:
    """Write a canvas as one SVG element."""
    width, height = f"{canvas.width:.0f}", f"{canvas.height:.0f}"
    stream.write(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}">\n'
    )
    stream.writelines(f"{shape}\n" for shape in canvas.shapes)
    stream.write("</svg>\n")
