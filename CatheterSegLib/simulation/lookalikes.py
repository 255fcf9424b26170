"""Lines of tissue that can pass for an instrument, and that a method must learn to refuse."""

import numpy as np

from ..core.curves import frame_around, resample, tangents, unit
from ..utils.tensors import to_array, to_tensor
from .anatomy import Anatomy, Leaflet
from .beams import Strand
from .probe import Probe
from .shapes import Ellipsoid, Ripples, draw_direction, draw_wobble


def draw_crest(rng: np.random.Generator, probe: Probe, anatomy: Anatomy) -> Strand:
    """A ridge of wall, or the edge of a bone in gel: long and bright, but ragged."""
    start_mm = probe.draw_points(rng, 1)[0]
    heading = unit(draw_direction(rng) * [rng.uniform(0, 1), 1, 1])
    knots_mm = start_mm + np.arange(0, rng.uniform(12, 50), 2.5)[:, None] * heading
    is_in_gel = anatomy.kind == "bath" and anatomy.blood_db > -25
    if not is_in_gel:
        knots_mm = anatomy.move_to_wall(knots_mm, rng.uniform(-3, 0.5))
    knots_mm += rng.normal(0, rng.uniform(0.45, 1.0), knots_mm.shape)
    points_mm = resample(knots_mm, 0.6)[:150]
    points_mm += rng.normal(0, rng.uniform(0.1, 0.6), points_mm.shape)
    flicker_db = rng.uniform(2, 4.5) * draw_wobble(rng, len(points_mm), rng.uniform(1, 5))
    level_db = rng.uniform(4, 18) + (anatomy.blood_db if is_in_gel else -4)
    return Strand(points_mm, level_db + flicker_db, rng.uniform(0.3, 2))


def draw_fascia(rng: np.random.Generator, middle_mm: np.ndarray) -> Leaflet:
    """A wavy sheet that faces the probe. It shines along its crests, and those can be long."""
    radius_mm = rng.uniform(30, 200)
    normal = unit(rng.normal([rng.choice([-1, 1]), 0, 0], 0.2))
    return Leaflet(
        surface=Ellipsoid.ball(middle_mm + radius_mm * normal, radius_mm),
        extent=Ellipsoid.draw(rng, middle_mm, rng.uniform(12, 50)),
        orifice=Ellipsoid.draw(rng, middle_mm + rng.normal(0, 12, 3), rng.uniform(1, 10)),
        waves_mm=Ripples.draw(rng, rng.uniform(15, 40), rng.uniform(0.3, 1.5)),
        thickness_mm=rng.uniform(0.2, 0.7),
        level_db=rng.uniform(2, 18),
        edge_on_loss_db=rng.uniform(15, 60),
        rim_db=0,
        is_in_blood=False,
    )


def draw_fold(rng: np.random.Generator, leaflet: Leaflet) -> Strand:
    """A thick line in a leaflet, as where two cusps meet. It can be smooth, but it is not free."""
    centre_mm, middle_mm = leaflet.surface.centre_mm, leaflet.extent.centre_mm
    _, along, across = frame_around(middle_mm - centre_mm, draw_direction(rng))
    along_mm = np.arange(-rng.uniform(4, 16), rng.uniform(4, 16), 0.6)[:, None]
    across_mm = rng.normal(0, 4) + along_mm**2 * rng.normal(0, 0.035)
    outward = unit(middle_mm + along_mm * along + across_mm * across - centre_mm)
    points_mm = centre_mm + leaflet.surface.radii_mm[0] * outward
    points_mm -= outward * to_array(leaflet.waves_mm.at(to_tensor(points_mm)))[:, None]
    flicker_db = rng.uniform(1.5, 4) * draw_wobble(rng, len(points_mm), rng.uniform(2, 7))
    level_db = min(leaflet.level_db + rng.uniform(-4, 7), 10)
    return Strand(points_mm, level_db + flicker_db, rng.uniform(0.3, 1.3))


def draw_chorda(rng: np.random.Generator, start_mm: np.ndarray, end_mm: np.ndarray) -> Strand:
    """Unlike a catheter, it meanders and its brightness comes and goes."""
    span_mm = np.linalg.norm(end_mm - start_mm)
    knots_mm = np.linspace(start_mm, end_mm, 2 + int(span_mm / rng.uniform(5, 9)))
    points_mm = resample(knots_mm + rng.normal(0, rng.uniform(0.4, 1.6), knots_mm.shape), 0.6)
    along_beam = np.abs((tangents(points_mm) * unit(points_mm)).sum(axis=1))
    flicker_db = rng.uniform(2.5, 5) * draw_wobble(rng, len(points_mm), rng.uniform(1.5, 4))
    return Strand(points_mm, rng.uniform(-12, 6) - 8 * along_beam + flicker_db, rng.uniform(0.2, 1))
