"""The manual's figure, as SVG."""

_LEFT, _WIDTH, _HEIGHT, _GAP = 50, 640, 110, 42
_PANELS = (
    ("Temperature, °C", (40, 60, 80, 100), 1),
    ("Power, W", (150, 200, 250), 1),
    ("Speed, %", (80, 90, 100), 100),
)
_COLOURS = ("#b3261e", "#2a5db0")


def _text(x, y, text, more=""):
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{text}</text>'


def _panel(index, traces, target):
    title, ticks, scale = _PANELS[index]
    top = 62 + index * (_HEIGHT + _GAP)

    def y(value):
        return top + _HEIGHT * (ticks[-1] - max(value, ticks[0])) / (ticks[-1] - ticks[0])

    yield _text(_LEFT, top - 10, title, 'font-weight="600"')
    for tick in ticks:
        yield f'<path d="M{_LEFT} {y(tick):.0f}h{_WIDTH}" stroke="#dde1e6"/>'
        yield _text(_LEFT - 6, y(tick) + 4, tick, 'text-anchor="end"')
    if index == 0:
        yield _text(_LEFT + _WIDTH, y(target) + 16, f"target {target}", 'text-anchor="end"')
    for trace, colour in zip(traces, _COLOURS):
        sampled = list(enumerate(trace))[::12]
        points = " ".join(f"{_LEFT + _WIDTH * s / len(trace):.0f},{y(row[index] * scale):.1f}" for s, row in sampled)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.6"/>'


def draw(unmanaged, governed, target):
    parts = [_text(_LEFT, 22, "Simulated: a 250 W card under load. The room warms by 11 °C from minute 25.")]
    parts += [_text(560, 52, "unmanaged", f'fill="{_COLOURS[0]}"'), _text(636, 52, "governor", f'fill="{_COLOURS[1]}"')]
    parts += [part for index in range(len(_PANELS)) for part in _panel(index, (unmanaged, governed), target)]
    parts += [
        _text(_LEFT + _WIDTH * minute / 60, 496, f"{minute} min", 'text-anchor="middle"') for minute in range(0, 61, 10)
    ]
    start = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 510" font-family="sans-serif" font-size="12">'
    return "\n".join([start, '<rect width="720" height="510" fill="#fff"/>', *parts, "</svg>\n"])
