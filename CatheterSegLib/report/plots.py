"""Measurements against time, as SVG."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from ..core.result import instrument_colour

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 440, 220, 44, 26, 14, 40
_MAX_DOTS = 100


class Series(NamedTuple):
    """One instrument's, with an entry for each frame."""

    values: np.ndarray
    is_doubtful: np.ndarray


def plot(title: str, x: Sequence[float], x_title: str, tracks: Mapping[int, Series]) -> str:
    """A figure with a line for each label, broken where it is NaN. Nothing, if all of it is."""
    if not (tracks := {label: y for label, y in tracks.items() if not np.isnan(y.values).all()}):
        return ""
    x_ticks, y_ticks = (
        _ticks(max(x), 1 if x_title == "Frame" else 0),
        _ticks(np.nanmax([each.values for each in tracks.values()]), 0),
    )
    right, bottom = _WIDTH - _RIGHT, _HEIGHT - _BOTTOM

    def column(values: Sequence[float] | np.ndarray) -> np.ndarray:
        return _LEFT + np.divide(values, x_ticks[-1]) * (right - _LEFT)

    def row(values: np.ndarray) -> np.ndarray:
        return bottom - values / y_ticks[-1] * (bottom - _TOP)

    parts = [_text((_LEFT + right) / 2, _HEIGHT - 4, x_title, "middle")]
    parts += map(
        _text, column(x_ticks), [bottom + 17] * 9, map("{:g}".format, x_ticks), ["middle"] * 9
    )
    for tick, y in zip(y_ticks, row(y_ticks), strict=True):
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{right}" stroke="#d5dae0"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{tick:g}", "end"))
    for label, (values, is_doubtful) in tracks.items():
        parts.append(_line(label, column(x), row(values), is_doubtful))
    has_rings = any(each.is_doubtful.any() for each in tracks.values())
    caption = escape(title) + ". At a ring, the tip is in doubt" * has_rings
    return (
        f'<figure><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}" '
        f'font-size="13">{"".join(parts)}</svg><figcaption>{caption}</figcaption></figure>'
    )


def _ticks(most: float, min_step: float) -> np.ndarray:
    """Up to six round numbers, from zero to past `most`."""
    steps = np.outer(10.0 ** np.arange(-2, 9), [1, 2, 5]).ravel()
    step = steps[(steps >= max(most / 5, min_step)).argmax()]
    return step * np.arange(max(np.ceil(most / step), 1) + 1)


def _line(label: int, xs: np.ndarray, ys: np.ndarray, is_doubtful: np.ndarray) -> str:
    """Its number stands at its end."""
    colour = "#" + "".join(f"{round(255 * part):02x}" for part in instrument_colour(label))
    shown = np.flatnonzero(~np.isnan(ys))
    is_joined = np.diff(shown, prepend=-2) == 1
    points = [f"{xs[n]:.1f} {ys[n]:.1f}" for n in shown]
    path = "".join(
        f"{'L' if joined else 'M'}{p}" for p, joined in zip(points, is_joined, strict=True)
    )
    dots = "".join(f"M{point}h0" for point in points) * (len(xs) <= _MAX_DOTS)
    rings = "".join(
        f'<circle cx="{xs[n]:.1f}" cy="{ys[n]:.1f}" r="4" fill="white"/>'
        for n in shown[is_doubtful[shown]]
    )
    return (
        f'<g stroke="{colour}" fill="none" stroke-linecap="round"><path d="{path}" '
        f'stroke-width="2"/><path d="{dots}" stroke-width="6"/>{rings}</g>'
    ) + _text(xs[shown[-1]] + 7, ys[shown[-1]] + 4, str(label), "start")


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
