"""What lies in view, apart from the instruments: blood, walls, valves and strands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..core.curves import unit
from ..utils.tensors import to_array, to_tensor
from .beams import Strand
from .probe import Probe
from .shapes import Ellipsoid, Ripples, Taper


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
    is_in_blood: bool = True
    """It ends at the chambers' wall. Otherwise it lies outside them."""


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The shapes and echo levels of one heart, phantom, bath or limb, in the probe's frame."""

    kind: Literal["heart", "phantom", "bath", "tissue"]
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

    def room_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """How far each point is from what stops a device. A needle passes through soft tissue."""
        if self.kind == "tissue":
            return np.full(len(points_mm), np.inf)
        return self.clearance_mm(points_mm)

    def move_to_wall(self, points_mm: np.ndarray, clearance_mm: float) -> np.ndarray:
        """The nearby points that lie `clearance_mm` inside the blood, by Newton's method."""
        for _ in range(4):
            here_and_beside = self.clearance_mm(points_mm[:, None] + np.eye(4, 3, -1))
            here = here_and_beside[:, :1]
            points_mm = points_mm + (clearance_mm - here) * unit(here_and_beside[:, 1:] - here)
        return points_mm

    def draw_blood_points(self, rng: np.random.Generator, probe: Probe, count: int) -> np.ndarray:
        """Random points in view, as far as possible in free blood."""
        points_mm = probe.draw_points(rng, 30 * count)
        room_mm = self.room_mm(points_mm).clip(max=3)
        return points_mm[np.argsort(-room_mm, kind="stable")[:count]]
