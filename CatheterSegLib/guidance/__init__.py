"""What helps to steer: where the tip points, what lies ahead, how it moves, and views along it.

Curves are (n, 3) points in mm, tip first, in the same space as the volume and the target.
"""

from .ahead import ViewAhead, view_ahead
from .aim import Aim, aim_at, tip_heading
from .axes import SteadyAxes
from .grey import GreyScale
from .motion import TipMotion, tip_motion
from .straightened import Straightened, Straightener
from .wall import wall_ahead_mm

__all__ = [
    "Aim",
    "GreyScale",
    "SteadyAxes",
    "Straightened",
    "Straightener",
    "TipMotion",
    "ViewAhead",
    "aim_at",
    "tip_heading",
    "tip_motion",
    "view_ahead",
    "wall_ahead_mm",
]
