"""The mean echo power that anatomy returns, before speckle."""

from dataclasses import replace

import torch
from torch import Tensor

from ..utils.tensors import to_tensor
from .anatomy import Anatomy, Leaflet
from .beams import BeamGrid, to_power


def tissue_power(anatomy: Anatomy, beams: BeamGrid) -> Tensor:
    """The echo of walls, blood, leaflets and strands at each sample, blurred by the beam."""
    centre_mm, scale = anatomy.chambers[0].centre_mm, anatomy.scale
    shift_mm = to_tensor(centre_mm * (1 - 1 / scale), beams.device)
    points_mm = beams.coarse_points_mm() / scale + shift_mm
    outline_mm, blood_mm = anatomy.wall_distances_mm(points_mm)
    for muscle in anatomy.muscles:
        blood_mm = torch.maximum(blood_mm, -muscle.distance_mm(points_mm))
    roughness_mm = anatomy.trabeculae_mm.at(points_mm)
    patchiness_db = anatomy.patchiness_db.at(points_mm)
    texture = to_power(patchiness_db + anatomy.grain_db.at(points_mm))
    beyond_mm = outline_mm - anatomy.wall_mm + 0.25 * roughness_mm
    # The tissue around the heart is patchier than the heart.
    surroundings = to_power((anatomy.surroundings_db + patchiness_db).clamp(max=12))
    myocardium = torch.full_like(texture, 10 ** (anatomy.myocardium_db / 10))
    bulk = torch.lerp(myocardium, surroundings, torch.sigmoid(beyond_mm))
    # Muscle lies in layers that follow the wall, so it shows long streaks.
    layer_phase = blood_mm * (2 * torch.pi / anatomy.strata_mm) + 0.3 * patchiness_db
    bulk *= to_power(anatomy.strata_db * layer_phase.sin())

    blood_mm, beyond_mm, texture, bulk = beams.upsample(
        torch.stack([blood_mm + roughness_mm, beyond_mm, texture, bulk])
    )
    solid = _soft_step(4 * blood_mm)
    power = bulk * solid
    power += _membrane(
        beams, blood_mm, 0.4, anatomy.endocardium_db, anatomy.endocardium_edge_on_loss_db
    )
    power += _membrane(beams, beyond_mm, anatomy.pericardium_mm, anatomy.pericardium_db)

    for leaflet in anatomy.leaflets:
        power += _leaflet(beams, leaflet, points_mm, roughness_mm, outline_mm)

    power = power * texture + 10 ** (anatomy.blood_db / 10) * texture.sqrt()
    if anatomy.absorption_db_per_mm:
        loss_db = solid.cumsum(0) * anatomy.absorption_db_per_mm * beams.steps[0]
        power *= to_power(-loss_db.clamp(max=80))
    strands = [
        replace(strand, points_mm=centre_mm + scale * (strand.points_mm - centre_mm))
        for strand in anatomy.strands
    ]
    return beams.blur(power, beams.blur_sigmas) + beams.render_strands(strands)


def _leaflet(
    beams: BeamGrid, leaflet: Leaflet, points_mm: Tensor, roughness_mm: Tensor, outline_mm: Tensor
) -> Tensor:
    surface_mm = leaflet.surface.distance_mm(points_mm) + leaflet.waves_mm.at(points_mm)
    past_edge_mm = roughness_mm.clamp(-1, 1) - leaflet.orifice.distance_mm(points_mm)
    past_wall_mm = outline_mm if leaflet.is_in_blood else -outline_mm
    past_base_mm = torch.maximum(leaflet.extent.distance_mm(points_mm) + roughness_mm, past_wall_mm)
    surface_mm, past_edge_mm, past_base_mm = beams.upsample(
        torch.stack([surface_mm, past_edge_mm, past_base_mm])
    )
    level_db = leaflet.level_db + leaflet.rim_db * _soft_step(2 * past_edge_mm + 4)
    sheet = _membrane(beams, surface_mm, leaflet.thickness_mm, level_db, leaflet.edge_on_loss_db)
    return _soft_step(-2 * torch.maximum(past_edge_mm, past_base_mm)) * sheet


def _soft_step(values: Tensor) -> Tensor:
    return torch.sigmoid(values.clamp(-20, 20))


def _membrane(
    beams: BeamGrid,
    distance_mm: Tensor,
    thickness_mm: float,
    level_db: Tensor | float,
    edge_on_loss_db: float = 13,
) -> Tensor:
    """A sheet where `distance_mm` is zero, brightest where it faces the probe."""
    facing = (torch.gradient(distance_mm, dim=0)[0] / beams.steps[0]).square().clamp(max=1)
    # Seen edge-on it must be as wide as the gap between beams, or it would slip through.
    gap_mm = beams.range_mm * (beams.steps[1:].mean() / 2)
    variance = thickness_mm**2 + (1 - facing) * gap_mm**2
    falloff_db = (2.17 * distance_mm.square() / variance).clamp(max=80)
    return to_power(level_db - edge_on_loss_db * (1 - facing) - falloff_db)
