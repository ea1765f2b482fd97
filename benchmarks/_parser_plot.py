"""The README's plot of accuracy against speed."""

from math import log10

_NAMES = {"spacy": "spaCy", "udpipe": "UDPipe"}
_SPEEDS, _SCORES = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000), (70, 75, 80, 85, 90, 95)


def _x(speed: float) -> int:
    return round(80 + 155 * log10(speed / _SPEEDS[0]))


def _y(score: float) -> int:
    return round(270 - 10 * (score - _SCORES[0]))


def draw(points: dict[str, tuple[float, float]]) -> str:
    """Give an SVG picture of each parser's words per second and LAS."""
    parts = ['<rect width="600" height="320" fill="white"/>']
    for speed in _SPEEDS:
        parts.append(f'<path d="M{_x(speed)} 20V270" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{_x(speed)}" y="288">{speed:,}</text>')
    for score in _SCORES:
        parts.append(f'<path d="M55 {_y(score)}H570" stroke="#e4e4e4"/>')
        parts.append(f'<text x="42" y="{_y(score) + 4}">{score}</text>')
    parts.append('<text x="312" y="310">words per second on one thread</text>')
    parts.append('<text transform="translate(18 145) rotate(-90)">LAS on GUM</text>')
    for name, (speed, score) in points.items():
        x, y, colour = _x(speed), _y(score), "#666" if name in _NAMES else "#0b62b0"
        parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{x}" y="{y - 10}" fill="{colour}">{_NAMES.get(name, name)}</text>')
    style = 'font-family="sans-serif" font-size="13" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="600" height="320" {style}>'
    return "\n".join([head, *parts, "</svg>\n"])
