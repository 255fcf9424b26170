"""Volumes that make a good picture."""

from ..core.case import Case
from .scene import simulate

# Chosen for its picture: a catheter with ring electrodes, and ring-down behind its tip.
DEMO_SEED = 39


def demo_case(seed: int | None = None, device: str = "auto") -> Case:
    """One catheter in a whole pyramid, at a scanner's usual resolution."""
    seed = DEMO_SEED if seed is None else seed
    return simulate(seed, instruments=1, view="pyramid", voxel_mm=0.55, device=device)
