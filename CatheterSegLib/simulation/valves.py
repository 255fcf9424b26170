"""Heart valves. Their free edges, and the lines where cusps meet, can pass for an instrument."""

from dataclasses import replace

import numpy as np

from ..core.curves import frame_around
from .anatomy import Leaflet
from .shapes import Ellipsoid, Ripples, draw_direction


def draw_leaflet(rng: np.random.Generator, middle_mm: np.ndarray) -> Leaflet:
    """A mitral or tricuspid valve, as one dome with an opening."""
    curvature_radius_mm = rng.uniform(10, 35)
    centre_mm = middle_mm + draw_direction(rng) * curvature_radius_mm
    orifice = Ellipsoid.draw(rng, middle_mm + rng.normal(0, 4, 3), rng.uniform(1, 10))
    if rng.random() < 0.5:  # nearly closed, so a slit
        orifice = replace(orifice, radii_mm=rng.uniform([0.5, 10, 10], [5, 22, 22]))
    return Leaflet(
        surface=Ellipsoid.ball(centre_mm, curvature_radius_mm),
        extent=Ellipsoid.draw(rng, middle_mm, rng.uniform(10, 28)),
        orifice=orifice,
        waves_mm=Ripples.draw(rng, rng.uniform(12, 28), rng.uniform(0.4, 2.6)),
        thickness_mm=rng.uniform(0.3, 1.1),
        level_db=rng.uniform(-8, 16),
        edge_on_loss_db=rng.uniform(6, 22),
        rim_db=rng.uniform(-3, 13),
    )


def draw_aortic_root(
    rng: np.random.Generator, middle_mm: np.ndarray
) -> tuple[Ellipsoid, list[Leaflet]]:
    """A stretch of aorta, and three pockets in it that meet in a Y unless the valve is open."""
    radius_mm, opening = rng.uniform(11, 17), rng.choice([0, rng.uniform(0, 0.5)])
    along, *across = frame = frame_around(draw_direction(rng), draw_direction(rng))
    root = Ellipsoid(middle_mm, np.array([3.0, 1, 1]) * radius_mm, frame.T)
    tissue, cusps = draw_leaflet(rng, middle_mm), []
    for turn_rad in 2 * np.pi * (np.arange(3) + rng.normal(0, 0.05, 3)) / 3:
        outward = np.array([np.cos(turn_rad), np.sin(turn_rad)]) @ across
        centre_mm = middle_mm + (0.7 + opening) * radius_mm * outward
        above_mm = centre_mm + along * radius_mm * rng.uniform(1.0, 1.3)
        cusp = replace(
            tissue,
            surface=Ellipsoid.ball(centre_mm, 0.65 * radius_mm),
            extent=Ellipsoid.ball(middle_mm, 1.1 * radius_mm),
            orifice=Ellipsoid.ball(above_mm, 1.1 * radius_mm),
            waves_mm=Ripples.draw(rng, rng.uniform(12, 28), rng.uniform(0.2, 0.9)),
        )
        cusps.append(cusp)
    return root, cusps
