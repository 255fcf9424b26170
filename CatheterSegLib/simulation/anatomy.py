"""A random heart, a plain-walled phantom of one, or a bath. Varied rather than exact."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..curves import frame_around, resampled, tangents, unit
from ..tensors import to_array, to_tensor
from .beams import Strand
from .probe import Probe
from .shapes import Ellipsoid, Ripples, Taper, draw_direction, draw_wobble


@dataclass(frozen=True, eq=False)
class Leaflet:
    """A wavy membrane: the part of `surface` inside `extent` and outside `orifice`."""

    surface: Ellipsoid
    extent: Ellipsoid
    orifice: Ellipsoid
    waves_mm: Ripples
    thickness_mm: float
    level_db: float
    edge_on_loss_db: float
    """When this is high, only the crests of its folds show, as lines."""
    rim_db: float
    """A free edge is thicker than the rest."""


@dataclass(frozen=True, eq=False)
class Anatomy:
    kind: Literal["heart", "phantom", "bath"]
    chambers: tuple[Ellipsoid, ...]
    bulges_mm: Ripples
    septum_mm: float
    wall_mm: float
    trabeculae_mm: Ripples
    patchiness_db: Ripples
    grain_db: Ripples
    strata_db: float
    strata_mm: float
    blood_db: float
    myocardium_db: float
    endocardium_db: float
    endocardium_edge_on_loss_db: float
    pericardium_db: float
    pericardium_mm: float
    surroundings_db: float
    muscles: tuple[Taper, ...] = ()
    leaflets: tuple[Leaflet, ...] = ()
    strands: tuple[Strand, ...] = ()
    absorption_db_per_mm: float = 0.0
    """Of what is not blood. Bone and plastic leave a shadow."""
    scale: float = 1.0
    """Below 1 while the heart contracts about its first chamber."""

    def wall_distances_mm(self, points_mm: Tensor) -> tuple[Tensor, Tensor]:
        """Signed distances to the outline of all chambers, and to that of the blood in them."""
        bulges_mm = self.bulges_mm.at(points_mm)
        nearest = self.chambers[0].distance_mm(points_mm)
        runner_up = torch.full_like(nearest, 1e3)
        for chamber in self.chambers[1:]:
            distance_mm = chamber.distance_mm(points_mm)
            runner_up = torch.minimum(runner_up, torch.maximum(nearest, distance_mm))
            nearest = torch.minimum(nearest, distance_mm)
        # Where two chambers overlap, a septum runs halfway between them.
        into_septum_mm = (self.septum_mm - (runner_up - nearest)) / 2
        return nearest + bulges_mm, torch.maximum(nearest + bulges_mm, into_septum_mm)

    def clearance_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """How far each point is inside the blood, from the smooth wall."""
        return -to_array(self.wall_distances_mm(to_tensor(points_mm))[1])

    def moved_to_wall(self, points_mm: np.ndarray, clearance_mm: float) -> np.ndarray:
        """The nearby points that lie `clearance_mm` inside the blood, by Newton's method."""
        for _ in range(4):
            here_and_beside = self.clearance_mm(points_mm[:, None] + np.eye(4, 3, -1))
            here = here_and_beside[:, :1]
            points_mm = points_mm + (clearance_mm - here) * unit(here_and_beside[:, 1:] - here)
        return points_mm

    def draw_blood_points(self, rng: np.random.Generator, probe: Probe, count: int) -> np.ndarray:
        """Random points in view, as far as possible in free blood."""
        points_mm = probe.draw_points(rng, 30 * count)
        room_mm = self.clearance_mm(points_mm).clip(max=3)
        return points_mm[np.argsort(-room_mm, kind="stable")[:count]]


def draw_anatomy(rng: np.random.Generator, probe: Probe) -> Anatomy:
    radius_mm = rng.uniform(21, 40) * np.sqrt(probe.depth_mm / 100)
    centre_mm = probe.draw_points(rng, 1, spread=0.35)[0]
    chambers = [Ellipsoid.draw(rng, centre_mm, radius_mm)]
    for _ in range(rng.integers(0, 4)):
        beside_mm = centre_mm + draw_direction(rng) * radius_mm * rng.uniform(1.2, 2.0)
        chambers.append(Ellipsoid.draw(rng, beside_mm, radius_mm * rng.uniform(0.5, 1.0)))

    is_bath = rng.random() < (0.65 if probe.is_swept else 0.05)
    is_phantom = is_bath or rng.random() < 0.2
    life = 0.25 if is_phantom else 1.0
    anatomy = Anatomy(
        kind="phantom" if is_phantom else "heart",
        chambers=tuple(chambers),
        bulges_mm=Ripples.draw(rng, 40, rng.uniform(0.8, 3)),
        septum_mm=rng.uniform(2, 10),
        wall_mm=rng.uniform(4, 14),
        trabeculae_mm=Ripples.draw(rng, rng.uniform(6, 13), life * rng.uniform(0.2, 1.8)),
        patchiness_db=Ripples.draw(rng, rng.uniform(18, 40), rng.uniform(1.5, 2 + 5 * life)),
        grain_db=Ripples.draw(rng, rng.uniform(4, 9), life * rng.uniform(1, 5)),
        strata_db=life * rng.uniform(0, 7),
        strata_mm=rng.uniform(5, 12),
        blood_db=rng.uniform(-45, -25) if is_phantom else rng.uniform(-36, -11),
        myocardium_db=0 if is_phantom else rng.uniform(-12, 2),
        endocardium_db=rng.uniform(-8, 16),
        endocardium_edge_on_loss_db=rng.uniform(10, 45),
        pericardium_db=rng.uniform(-5, 10) if is_phantom else rng.uniform(6, 22),
        pericardium_mm=rng.uniform(0.5, 2.5),
        surroundings_db=rng.choice([-35.0, 0.0]) if is_phantom else rng.uniform(-18, 3),
    )
    if is_bath:
        anatomy = _as_bath(rng, probe, anatomy)
    elif not is_phantom:
        anatomy = _with_valves_and_muscles(rng, probe, anatomy)
    crests = [_draw_crest(rng, probe, anatomy) for _ in range(rng.integers(0, 6 if is_bath else 4))]
    folds = [_draw_fold(rng, each) for each in anatomy.leaflets for _ in range(rng.integers(0, 4))]
    return replace(anatomy, strands=(*anatomy.strands, *crests, *folds))


def _as_bath(rng: np.random.Generator, probe: Probe, phantom: Anatomy) -> Anatomy:
    """A tank of water or a block of gel, with bubbles, and perhaps a floor or bones in view."""
    radius_mm = rng.uniform(0.7, 2) * probe.depth_mm
    centre_mm = np.array([probe.far_mm - radius_mm * rng.uniform(0.6, 1.2), 0, 0])
    starts_mm = probe.draw_points(rng, 12)
    bones = [
        Taper(start_mm, start_mm + draw_direction(rng) * rng.uniform(3, 45), *rng.uniform(3, 12, 2))
        for start_mm in starts_mm[: rng.integers(1, 6) * rng.integers(2)]
    ]
    bubbles = [
        _draw_chorda(rng, start_mm, start_mm + draw_direction(rng) * rng.uniform(0.5, 3))
        for start_mm in starts_mm[6 : rng.integers(6, 13)]
    ]
    return replace(
        phantom,
        kind="bath",
        chambers=(Ellipsoid.draw(rng, centre_mm, radius_mm),),
        trabeculae_mm=Ripples.draw(rng, rng.uniform(6, 16), rng.uniform(0.2, 1.6)),
        grain_db=Ripples.draw(rng, rng.uniform(3, 9), rng.uniform(1, 6)),
        blood_db=rng.choice([rng.uniform(-55, -28), rng.uniform(-22, 4)], p=[0.6, 0.4]),
        endocardium_db=rng.uniform(2, 24),
        muscles=tuple(bones),
        strands=tuple(bubbles),
        absorption_db_per_mm=rng.choice([0, rng.uniform(1, 8)], p=[0.3, 0.7]),
    )


def _with_valves_and_muscles(rng: np.random.Generator, probe: Probe, heart: Anatomy) -> Anatomy:
    """Add what lies in the blood and can pass for an instrument."""
    in_blood_mm = heart.draw_blood_points(rng, probe, 24)
    on_wall_mm = heart.moved_to_wall(in_blood_mm, 0)
    valves_mm = in_blood_mm[: rng.choice(4, p=[0.15, 0.35, 0.3, 0.2])]

    muscles, strands = [], []
    for base_mm in rng.permutation(on_wall_mm)[: rng.integers(0, 4)]:  # papillary muscles
        valve_mm = rng.choice(valves_mm if len(valves_mm) else in_blood_mm)
        head_mm = base_mm + (valve_mm - base_mm) * rng.uniform(0.3, 0.6)
        muscles.append(Taper(base_mm, head_mm, rng.uniform(4, 7), rng.uniform(1.5, 3.5)))
        for _ in range(rng.integers(1, 4)):
            strands.append(_draw_chorda(rng, head_mm, valve_mm + rng.normal(0, 6, 3)))
    for start_mm in rng.permutation(on_wall_mm)[: rng.integers(0, 6)]:  # bands along the wall
        end_mm = start_mm + draw_direction(rng) * rng.uniform(20, 60)
        end_mm = heart.moved_to_wall(end_mm[None], rng.uniform(-1, 2))[0]
        if rng.random() < 0.5:
            muscles.append(Taper(start_mm, end_mm, *rng.uniform(1.5, 4, 2)))
        else:
            strands.append(_draw_chorda(rng, start_mm, end_mm))
    for start_mm in rng.permutation(in_blood_mm)[: rng.integers(0, 8)]:  # scraps and bubbles
        end_mm = start_mm + draw_direction(rng) * (0.5 + rng.exponential(4))
        strands.append(_draw_chorda(rng, start_mm, end_mm))

    leaflets = tuple(_draw_leaflet(rng, valve_mm) for valve_mm in valves_mm)
    return replace(heart, muscles=tuple(muscles), leaflets=leaflets, strands=tuple(strands))


def _draw_leaflet(rng: np.random.Generator, middle_mm: np.ndarray) -> Leaflet:
    curvature_radius_mm = rng.uniform(10, 35)
    centre_mm = middle_mm + draw_direction(rng) * curvature_radius_mm
    orifice = Ellipsoid.draw(rng, middle_mm + rng.normal(0, 4, 3), rng.uniform(1, 10))
    if rng.random() < 0.5:  # nearly closed, so a slit
        orifice = replace(orifice, radii_mm=rng.uniform([0.5, 10, 10], [5, 22, 22]))
    return Leaflet(
        surface=Ellipsoid(centre_mm, np.full(3, curvature_radius_mm), np.eye(3)),
        extent=Ellipsoid.draw(rng, middle_mm, rng.uniform(10, 28)),
        orifice=orifice,
        waves_mm=Ripples.draw(rng, rng.uniform(12, 28), rng.uniform(0.4, 2.6)),
        thickness_mm=rng.uniform(0.3, 1.1),
        level_db=rng.uniform(-8, 16),
        edge_on_loss_db=rng.uniform(6, 22),
        rim_db=rng.uniform(-3, 13),
    )


def _draw_crest(rng: np.random.Generator, probe: Probe, anatomy: Anatomy) -> Strand:
    """A ridge of wall, or the edge of a bone in gel: long and bright, but ragged."""
    start_mm = probe.draw_points(rng, 1)[0]
    heading = unit(draw_direction(rng) * [rng.uniform(0, 1), 1, 1])
    knots_mm = start_mm + np.arange(0, rng.uniform(12, 50), 2.5)[:, None] * heading
    is_in_gel = anatomy.kind == "bath" and anatomy.blood_db > -25
    if not is_in_gel:
        knots_mm = anatomy.moved_to_wall(knots_mm, rng.uniform(-3, 0.5))
    knots_mm += rng.normal(0, rng.uniform(0.45, 1.0), knots_mm.shape)
    points_mm = resampled(knots_mm, 0.6)[:150]
    points_mm += rng.normal(0, rng.uniform(0.1, 0.6), points_mm.shape)
    flicker_db = rng.uniform(2, 4.5) * draw_wobble(rng, len(points_mm), rng.uniform(1, 5))
    level_db = rng.uniform(4, 18) + (anatomy.blood_db if is_in_gel else -4)
    return Strand(points_mm, level_db + flicker_db, rng.uniform(0.3, 2))


def _draw_fold(rng: np.random.Generator, leaflet: Leaflet) -> Strand:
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


def _draw_chorda(rng: np.random.Generator, start_mm: np.ndarray, end_mm: np.ndarray) -> Strand:
    """Unlike a catheter, it meanders and its brightness comes and goes."""
    span_mm = np.linalg.norm(end_mm - start_mm)
    knots_mm = np.linspace(start_mm, end_mm, 2 + int(span_mm / rng.uniform(5, 9)))
    points_mm = resampled(knots_mm + rng.normal(0, rng.uniform(0.4, 1.6), knots_mm.shape), 0.6)
    along_beam = np.abs((tangents(points_mm) * unit(points_mm)).sum(axis=1))
    flicker_db = rng.uniform(2.5, 5) * draw_wobble(rng, len(points_mm), rng.uniform(1.5, 4))
    return Strand(points_mm, rng.uniform(-12, 6) - 8 * along_beam + flicker_db, rng.uniform(0.2, 1))
