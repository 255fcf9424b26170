"""A random heart, a phantom of one, a bath, or soft tissue. Varied rather than exact."""

from dataclasses import replace

import numpy as np

from ..core.curves import frame_around
from .anatomy import Anatomy
from .lookalikes import draw_chorda, draw_crest, draw_fascia, draw_fold
from .probe import Probe
from .shapes import Ellipsoid, Ripples, Taper, draw_direction
from .valves import draw_aortic_root, draw_leaflet


def draw_anatomy(rng: np.random.Generator, probe: Probe) -> Anatomy:
    """A heart, a phantom or a bath to fill the probe's view, with lookalikes in it."""
    radius_mm = rng.uniform(21, 40) * np.sqrt(probe.depth_mm / 100)
    centre_mm = probe.draw_points(rng, 1, spread=0.35)[0]
    chambers = [Ellipsoid.draw(rng, centre_mm, radius_mm)]
    for _ in range(rng.integers(2, 5) if probe.is_transthoracic else rng.integers(0, 4)):
        beside_mm = centre_mm + draw_direction(rng) * radius_mm * rng.uniform(1.2, 2.0)
        chambers.append(Ellipsoid.draw(rng, beside_mm, radius_mm * rng.uniform(0.5, 1.0)))

    kind = rng.choice(["heart", "phantom", "bath", "tissue"], p=_odds_of_kinds(probe))
    is_bath, is_phantom = kind == "bath", kind in ("phantom", "bath")
    blood_range_db = (-24, -7) if probe.is_transthoracic else (-36, -9)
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
        blood_db=rng.uniform(-45, -25) if is_phantom else rng.uniform(*blood_range_db),
        myocardium_db=0 if is_phantom else rng.uniform(-12, 2),
        endocardium_db=rng.uniform(-8, 16),
        endocardium_edge_on_loss_db=rng.uniform(10, 45),
        pericardium_db=rng.uniform(-5, 10) if is_phantom else rng.uniform(6, 22),
        pericardium_mm=rng.uniform(0.5, 2.5),
        surroundings_db=rng.choice([-35.0, 0.0]) if is_phantom else rng.uniform(-18, 3),
    )
    if is_bath:
        anatomy = _as_bath(rng, probe, anatomy)
    elif kind == "tissue":
        anatomy = _as_soft_tissue(rng, probe, anatomy)
    elif kind == "heart":
        anatomy = _add_valves_and_muscles(rng, probe, anatomy)
    crests = [draw_crest(rng, probe, anatomy) for _ in range(rng.integers(0, 6 if is_bath else 4))]
    valves = [leaflet for leaflet in anatomy.leaflets if leaflet.is_in_blood]
    folds = [draw_fold(rng, valve) for valve in valves for _ in range(rng.integers(0, 4))]
    return replace(anatomy, strands=(*anatomy.strands, *crests, *folds))


def _odds_of_kinds(probe: Probe) -> list[float]:
    if probe.is_swept:
        return [0.03, 0.03, 0.6, 0.34]
    return [1.0, 0.0, 0.0, 0.0] if probe.is_transthoracic else [0.74, 0.17, 0.05, 0.04]


def _as_soft_tissue(rng: np.random.Generator, probe: Probe, body: Anatomy) -> Anatomy:
    """Layers of muscle and fascia under the probe, around a vessel or two."""
    vessels = []
    for centre_mm in probe.draw_points(rng, int(rng.integers(1, 3)), spread=0.7):
        axes = frame_around(draw_direction(rng) * [0.25, 1, 1], np.array([1.0, 0, 0])).T
        radii_mm = np.array([200, *rng.uniform(2, 7) * rng.uniform([0.7, 1], [1, 2.5])])
        vessels.append(Ellipsoid(centre_mm, radii_mm, axes))
    fasciae = [draw_fascia(rng, point_mm) for point_mm in probe.draw_points(rng, 3)]
    return replace(
        body,
        kind="tissue",
        chambers=tuple(vessels),
        bulges_mm=Ripples.draw(rng, 40, rng.uniform(0.1, 0.6)),
        trabeculae_mm=Ripples.draw(rng, rng.uniform(6, 13), rng.uniform(0.05, 0.4)),
        wall_mm=rng.uniform(1, 4),
        pericardium_db=rng.uniform(-5, 14),
        surroundings_db=rng.uniform(-14, -2),
        leaflets=tuple(fasciae),
    )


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
        draw_chorda(rng, start_mm, start_mm + draw_direction(rng) * rng.uniform(0.5, 3))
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


def _add_valves_and_muscles(rng: np.random.Generator, probe: Probe, heart: Anatomy) -> Anatomy:
    """Add what lies in the blood and can pass for an instrument."""
    in_blood_mm = heart.draw_blood_points(rng, probe, 24)
    on_wall_mm = heart.move_to_wall(in_blood_mm, 0)
    valves_mm = in_blood_mm[: rng.choice(4, p=[0.15, 0.35, 0.3, 0.2])]

    muscles, strands = [], []
    for base_mm in rng.permutation(on_wall_mm)[: rng.integers(0, 4)]:  # papillary muscles
        valve_mm = rng.choice(valves_mm if len(valves_mm) else in_blood_mm)
        head_mm = base_mm + (valve_mm - base_mm) * rng.uniform(0.3, 0.6)
        muscles.append(Taper(base_mm, head_mm, rng.uniform(4, 7), rng.uniform(1.5, 3.5)))
        for _ in range(rng.integers(1, 4)):
            strands.append(draw_chorda(rng, head_mm, valve_mm + rng.normal(0, 6, 3)))
    for start_mm in rng.permutation(on_wall_mm)[: rng.integers(0, 6)]:  # bands along the wall
        end_mm = start_mm + draw_direction(rng) * rng.uniform(20, 60)
        end_mm = heart.move_to_wall(end_mm[None], rng.uniform(-1, 2))[0]
        if rng.random() < 0.5:
            muscles.append(Taper(start_mm, end_mm, *rng.uniform(1.5, 4, 2)))
        else:
            strands.append(draw_chorda(rng, start_mm, end_mm))
    for start_mm in rng.permutation(in_blood_mm)[: rng.integers(0, 8)]:  # scraps and bubbles
        end_mm = start_mm + draw_direction(rng) * (0.5 + rng.exponential(4))
        strands.append(draw_chorda(rng, start_mm, end_mm))

    leaflets = tuple(draw_leaflet(rng, valve_mm) for valve_mm in valves_mm)
    if rng.random() < 0.3:
        root, cusps = draw_aortic_root(rng, probe.draw_points(rng, 1, spread=0.6)[0])
        heart, leaflets = replace(heart, chambers=(*heart.chambers, root)), (*cusps, *leaflets[:1])
    if probe.is_transthoracic:  # pleura and diaphragm draw long streaks behind the heart
        behind_mm = probe.draw_points(rng, int(rng.integers(0, 3))) * 1.2
        leaflets += tuple(draw_fascia(rng, point_mm) for point_mm in behind_mm)
    return replace(heart, muscles=tuple(muscles), leaflets=leaflets, strands=tuple(strands))
