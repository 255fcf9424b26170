"""Simulated 3D echo with known truth.

`draw_scene` makes every random choice, and `render` turns them into a case. Positions are in the
probe's frame: mm from the sector's apex, as (depth, elevation, lateral). Echo levels are in dB
above ordinary tissue.
"""

# ruff: noqa: E402
from ..utils.extras import require

require("torch", "The simulator")

from .demo import demo_case
from .motion import simulate_sequence
from .scene import Scene, draw_scene, render, simulate

__all__ = ["Scene", "demo_case", "draw_scene", "render", "simulate", "simulate_sequence"]
