"""Where exactly a curve ends, and which end is the tip."""

import numpy as np
from scipy.ndimage import map_coordinates

from ..core.curves import cut_between, heading, length_mm
from ..core.volume import Volume, nonzero_kji
from ..preprocessing.intensity import grey_at
from ..preprocessing.sector import Sector
from .refinement import Fit

# How far from the end of a curve its tip may be marked, and how strongly it must be.
TIP_REACH_MM = 4.0
FAINT_TIP = 0.08
SURE_TIP = 0.4
# One mark this strong needs no second opinion.
PLAIN_TIP = 0.6
# A method's centreline scores fade out this far past the true ends.
AXIS_OVERSHOOT_MM = 1.0
# How far in front of a reflector its echo is half as bright.
HALF_PULSE_MM = 1.1


def cut_at_marked_tip(fit: Fit, tip_scores: np.ndarray, voxel_mm: float) -> np.ndarray:
    """Nothing runs on past a sure tip: of a curve that does, the side with the better scores."""
    scores = map_coordinates(tip_scores, fit.curve_mm.T / voxel_mm, order=1)
    index, peaks = int(scores.argmax()), fit.peaks()
    if scores[index] < SURE_TIP or min(index, len(scores) - 1 - index) <= TIP_REACH_MM / 2:
        return fit.curve_mm
    is_head_better = np.square(peaks[:index]).sum() > np.square(peaks[index:]).sum()
    return fit.curve_mm[: index + 2] if is_head_better else fit.curve_mm[index - 1 :]


def orient_by_marks(
    curve_mm: np.ndarray, tip_scores: Volume, image: Volume, sector: Sector
) -> np.ndarray:
    """The curve from the end that a method's marks and the image's cues favour."""
    marks = {way: tip_mark(tip_scores, curve_mm[::way][0])[0] for way in (1, -1)}

    def log_odds(way: int) -> float:
        """The weights are rounded from a logistic regression on simulated instruments."""
        cues = _tip_evidence(curve_mm[::way], image, sector)
        depth_mm = min(sector.depth_mm(curve_mm[::way][:1])[0], 10)
        return 0.75 * np.log(marks[way] + 0.01) + 0.45 * cues + 0.1 * depth_mm

    way, other = sorted(marks, key=lambda way: -marks[way])
    if marks[way] < PLAIN_TIP or marks[other] > FAINT_TIP:
        way = max(marks, key=log_odds)
    return curve_mm[::way]


def start_at_marked_tip(curve_mm: np.ndarray, tip_scores: Volume) -> np.ndarray:
    """The curve, led into the mark at its first end if there is one."""
    strength, tip_mm = tip_mark(tip_scores, curve_mm[0])
    whole_mm = length_mm(curve_mm)
    cut_mm = min(AXIS_OVERSHOOT_MM, whole_mm / 8)
    if strength < FAINT_TIP:
        return cut_between(curve_mm, cut_mm, whole_mm - cut_mm)
    start_mm = min((curve_mm[0] - tip_mm) @ heading(curve_mm) + 2.5, whole_mm / 2)
    shaft_mm = cut_between(curve_mm, max(start_mm, 0), whole_mm - cut_mm)
    joined_mm = np.concatenate([[tip_mm], shaft_mm])
    return cut_between(joined_mm, 0, length_mm(joined_mm))


def extend_to_leading_edge(curve_mm: np.ndarray, image: Volume, sector: Sector) -> np.ndarray:
    """Along the beam an echo starts sharply, but its brightest spot can be ring-down."""
    ahead = heading(curve_mm)
    if abs(ahead @ sector.frame_at(curve_mm[0])[0]) < 0.6:
        return curve_mm
    ahead_mm = np.arange(0, TIP_REACH_MM, 0.1)
    grey = grey_at(image, curve_mm[0] + ahead_mm[:, None] * ahead)
    beyond_mm = ahead_mm[np.argmax(grey < grey[0] / 2)] - HALF_PULSE_MM
    if beyond_mm <= 0 or grey[-1] > grey[0] / 3:  # no echo is left out, or it is a wall's
        return curve_mm
    longer_mm = np.concatenate([[curve_mm[0] + beyond_mm * ahead], curve_mm])
    return cut_between(longer_mm, 0, length_mm(longer_mm))


def tip_mark(scores: Volume, near_mm: np.ndarray) -> tuple[float, np.ndarray]:
    """The highest score within reach, and the centre of the spot that it belongs to."""
    box = scores.around(near_mm[None], TIP_REACH_MM)
    index_kji = nonzero_kji(box.voxels > 1e-3)
    points_mm = box.to_ras(index_kji)
    is_near = np.linalg.norm(points_mm - near_mm, axis=1) <= TIP_REACH_MM
    values = box.voxels[tuple(index_kji.T)] * is_near
    if not values.any():
        return 0.0, near_mm
    return float(values.max()), np.average(points_mm, 0, (values - values.max() / 2).clip(0))


def trim_overshoot(curve_mm: np.ndarray, radius_mm: float, sector: Sector) -> np.ndarray:
    """Blur carries an echo past the device's end, and farthest when it lies across the beam."""
    whole_mm = length_mm(curve_mm)
    cuts_mm = []
    for line in (curve_mm, curve_mm[::-1]):
        beam = sector.frame_at(line[0])[0]
        along_beam = 0.3 if sector.apex_mm is None else abs(heading(line) @ beam)
        cuts_mm.append(min(0.8 * radius_mm * (1 - along_beam), whole_mm / 8))
    return cut_between(curve_mm, cuts_mm[0], whole_mm - cuts_mm[1])


def orient_tip_first(curve_mm: np.ndarray, image: Volume, sector: Sector) -> np.ndarray:
    """The curve, turned so that it starts at the end that looks more like a tip."""
    return max(curve_mm, curve_mm[::-1], key=lambda line: _tip_evidence(line, image, sector))


def _tip_evidence(curve_mm: np.ndarray, image: Volume, sector: Sector) -> float:
    """A tail fades, or runs into a wall or out of view. A tip stops short, glints and rings.

    The weights are rounded from a logistic regression on simulated instruments.
    """
    beyond_mm = curve_mm[0] + np.arange(2, 5)[:, None] * heading(curve_mm)
    shaft_grey = np.median(grey_at(image, curve_mm)) + 0.05
    end_grey = grey_at(image, curve_mm[:4])
    end_depth_mm, ahead_depth_mm = sector.depth_mm(np.array([curve_mm[0], beyond_mm[1]]))

    in_view = np.clip(end_depth_mm / 3, 0, 1)
    stops = (end_grey[1:3].mean() - grey_at(image, beyond_mm).min()) * (ahead_depth_mm > 0)
    glints = end_grey.max()
    rings = np.sqrt(ring_down(curve_mm[0], image, sector))
    return float(3 * in_view + (2 * stops + 1.5 * glints) / shaft_grey + 6 * rings)


def ring_down(source_mm: np.ndarray, image: Volume, sector: Sector) -> float:
    """How much brighter than its surroundings the beam is behind a point."""
    if sector.apex_mm is None:  # behind may be either way along any axis
        frames = np.array([way * np.roll(np.eye(3), n, 0) for n in range(3) for way in (1, -1)])
    else:
        frames = sector.frame_at(source_mm)[None]
    depths_mm = np.arange(4, 16)[:, None]
    behind_mm = source_mm + depths_mm * frames[:, :1]
    around_mm = [behind_mm + 4.5 * sign * frames[:, [side]] for side in (1, 2) for sign in (1, -1)]
    # The second brightest of the four sides, because the shaft may run along one of them.
    around = np.sort(grey_at(image, np.array(around_mm)), axis=0)[-2]
    return float(np.median(grey_at(image, behind_mm) - around, axis=1).max(initial=0))
