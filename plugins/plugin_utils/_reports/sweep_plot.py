"""A sweep as SVG: tokens for each joule against speed, for prefill and for decode."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from ...module_utils._llama.tuning_results import Phase, Sweep
from ...module_utils._tuning.sweep import name_of, per_joule

_WIDTH, _HEIGHT, _MARGIN = 380, 300, 60
_COLOURS = {"stock": "#222", "power": "#b3261e", "clock": "#2a5db0"}


def _shares(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    return [0.08 + 0.78 * (value - low) / (high - low or 1) for value in values]


def _panel(title: str, left: int, phases: Sequence[Phase], sweep: Sweep) -> Iterator[str]:
    speeds, yields, bottom = [phase["speed"] for phase in phases], [*map(per_joule, phases)], _MARGIN + _HEIGHT
    yield f'<text x="{left}" y="{_MARGIN - 10}">{title}: {min(yields):.3g} to {max(yields):.3g} tokens a joule</text>'
    yield f'<path d="M{left} {_MARGIN}v{_HEIGHT}h{_WIDTH}" fill="none" stroke="#888"/>'
    yield f'<text x="{left}" y="{bottom + 20}">{min(speeds):.0f} to {max(speeds):.0f} tokens a second</text>'
    for index, (point, across, up) in enumerate(zip(sweep["points"], _shares(speeds), _shares(yields))):
        x, y, colour = left + _WIDTH * across, bottom - _HEIGHT * up, _COLOURS[point["kind"]]
        yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{7 if index == sweep["chosen"] else 3}" fill="{colour}"/>'
        yield f'<text x="{x + 9:.0f}" y="{y + 4:.0f}" fill="{colour}">{escape(name_of(point))}</text>'


def plot(title: str, sweep: Sweep) -> str:
    size = f"0 0 {2 * _WIDTH + 3 * _MARGIN} {_HEIGHT + 2 * _MARGIN}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{_MARGIN}" y="22" font-weight="600">{escape(title)}. The large dot is the choice.</text>',
        *_panel("Prefill", _MARGIN, [point["prefill"] for point in sweep["points"]], sweep),
        *_panel("Decode", _WIDTH + 2 * _MARGIN, [point["decode"] for point in sweep["points"]], sweep),
    ]
    return "\n".join([*parts, "</svg>\n"])
