"""Several methods' results on one volume, each in its own colour, judged against a reference."""

from colorsys import hsv_to_rgb
from dataclasses import replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..core.case import Case
from ..core.volume import Volume
from ..evaluation.metrics import HEADLINE_METRICS, METRICS, Scores, score_case
from ..utils.errors import InputError
from ..worker.bench_tasks import Table
from .frames import Frames
from .inputs import view_of_node
from .masks import MASK_CLASSES, SegmentationMask, add_mask, mask_in
from .nodes import CURVE, Node, add_markup, from_world, placed_points, remove

REFERENCE_CLASSES = (*MASK_CLASSES.values(), CURVE)
Reference = Draft | str | Node
"""A result, the name of a compared method, or a segmentation, label map or curve."""


class Comparison:
    """The nodes that show named drafts on the frame that was on show."""

    def __init__(self, volume_node: Node, answers: dict[str, tuple[Draft, float | None]]) -> None:
        self.volume_node, self.frame = volume_node, Frames(volume_node).current
        self.answers = answers
        # From violet through red to green, which keeps clear of the blue of the panel's own result.
        hues = np.linspace(0.78, 1.4, len(answers)) % 1
        self.colours = {n: hsv_to_rgb(hue, 1, 0.85) for n, hue in zip(answers, hues, strict=True)}
        self.nodes = [add_mask("segmentation", volume_node, "comparison")]
        for name, (draft, _time_s) in answers.items():
            self._show(name, draft)

    def remove(self) -> None:
        """Take its nodes out of the scene."""
        remove(*self.nodes)

    def table(self, reference: Reference | None) -> Table:
        """Without a reference, only the times."""
        case = self._case_of(reference)
        scores = {
            name: replace(score_case(draft.as_result(), case), time_s=time_s)
            for name, (draft, time_s) in self.answers.items()
        }
        shown = [
            m for m in HEADLINE_METRICS if any(getattr(s, m) is not None for s in scores.values())
        ]
        return [["Method", *(METRICS[metric].title for metric in shown)]] + [
            [name, *(_cell(each, metric) for metric in shown)] for name, each in scores.items()
        ]

    def _show(self, name: str, draft: Draft) -> None:
        mask = SegmentationMask(self.nodes[0])
        mask.add_segment(name, name, self.colours[name])
        if draft.traces:
            voxels_kji = np.concatenate([trace.voxels_kji for trace in draft.traces])
            mask.fill_segment(name, voxels_kji, draft.grid)
        for trace in draft.traces:
            curve = add_markup(CURVE, name, self.colours[name], self.volume_node)
            slicer.util.updateMarkupsControlPointsFromArray(curve, trace.points_ras, world=False)
            curve.SetLocked(True)
            curve.GetDisplayNode().SetSliceProjection(False)
            self.nodes.append(curve)

    def _case_of(self, reference: Reference | None) -> Case:
        volume = view_of_node(self.volume_node)
        if isinstance(reference, str):
            reference = self.answers[reference][0]
        if reference is None:
            return Case(volume, None, None)
        if isinstance(reference, Draft):
            lines_ras = tuple(each.centreline_ras for each in reference.instruments)
            return Case(volume, reference.as_result().mask, lines_ras)
        if reference.IsA(CURVE):
            points_ras = from_world(placed_points(reference, world=True), self.volume_node)
            if len(points_ras) < 2:
                raise InputError(_("'{}' needs two points or more.").format(reference.GetName()))
            return Case(volume, None, (points_ras,))
        return Case(volume, self._mask_of(reference, volume), None)

    def _mask_of(self, node: Node, volume: Volume) -> np.ndarray:
        if node.GetTransformNodeID() != self.volume_node.GetTransformNodeID():
            raise InputError(
                _("Put '{}' under the same transform as the volume.").format(node.GetName())
            )
        mask = np.zeros(volume.voxels.shape, np.uint8)
        mask[tuple(mask_in(node).read_all(volume).T)] = 1
        return mask


def _cell(scores: Scores, name: str) -> str:
    value, metric = getattr(scores, name), METRICS[name]
    if value is None:
        return ""
    if metric.is_rate:
        return f"{int(value)}/1"
    return "missed" if np.isinf(value) else f"{value:.{metric.decimals}f}"
