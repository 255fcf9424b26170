"""A table of one instrument's tip in each frame of a sequence, and what is measured from it."""

from functools import partial

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from ..annotation.records import trace_of
from ..core.curves import arc_lengths_mm
from ..core.result import Instrument
from ..guidance import GreyScale, TipMotion, tip_motion
from ..report.findings import Measured
from .frames import Frame, Frames
from .inputs import view_of_node
from .nodes import Node, add_node
from .outputs import ResultNodes

SHIFTS = ("R shift (mm)", "A shift (mm)", "S shift (mm)")
AIMS = DISTANCE, ANGLE, MISS = "To target (mm)", "Off target (degrees)", "Miss (mm)"
WALL, SPEED = "Wall ahead (mm)", "Speed"


class TipPath:
    """A row for each frame that has the instrument, in the volume's own coordinates."""

    def __init__(self, nodes: ResultNodes) -> None:
        self.nodes = nodes
        self.motion: TipMotion | None = None
        """As of the last `write`."""
        self._walls_mm: dict[tuple[Frame, bytes], float | None] = {}

    def write(self, label: int, target_ras: np.ndarray | None) -> TipMotion:
        """Fill the table, which is added if the result has none."""
        nodes, frames = self.nodes, self.nodes.frames
        names = frames.names
        track = list(map(partial(self._instrument, label), names))
        self.motion = motion = tip_motion(track, frames.times_s)
        found = {number: each for number, each in enumerate(track) if each}
        tips_ras = np.reshape([each.tip_ras for each in found.values()], (-1, 3))
        measures = [self._measure(names[n], each, target_ras) for n, each in found.items()]
        columns = {
            frames.axis_title: np.take(frames.positions, list(found)),
            **dict(zip(("R (mm)", "A (mm)", "S (mm)"), tips_ras.T.round(2), strict=True)),
            **dict(zip(SHIFTS, (tips_ras - tips_ras[:1]).T.round(2), strict=True)),
            "Travelled (mm)": arc_lengths_mm(tips_ras)[: len(found)].round(2),
            "Bridged": [each.is_bridged for each in found.values()],
            **dict(zip((*AIMS, WALL), np.reshape(measures, (-1, 4)).T.round(2), strict=True)),
            f"{SPEED} ({motion.speed_unit})": motion.speeds[list(found)].round(2),
            "Tip in doubt": motion.is_doubtful[list(found)],
        }
        table_node = nodes.part("Table") or nodes.add_part(
            "Table", add_node("vtkMRMLTableNode", "tip path", nodes.volume_node)
        )
        fill_table(table_node, columns)
        return motion

    def _instrument(self, label: int, frame: Frame) -> Instrument | None:
        entries = (self.nodes.record(frame) or {}).get("instruments", ())
        return next((trace_of(e).instrument for e in entries if e["label"] == label), None)

    def _measure(self, frame: Frame, each: Instrument, target_ras: np.ndarray | None) -> np.ndarray:
        """A frame that does not show the tip is a gap."""
        if each.is_bridged or each.tip_is_out_of_view:
            return np.full(4, np.nan)
        if (key := (frame, each.centreline_ras.tobytes())) not in self._walls_mm:
            node = self.nodes.volume_node
            echo = view_of_node(Frames(node).item(node, frame, exact=False))
            self._walls_mm[key] = Measured.of(0, each, (echo, GreyScale.of(echo)), None).wall_mm
        aim = Measured.of(0, each, None, target_ras).aim
        return np.array([*(aim or [None] * 3), self._walls_mm[key]], float)


def fill_table(table_node: Node, columns: dict) -> None:
    """Replace all that it holds with columns of numbers, by their names."""
    table = vtk.vtkTable()
    for name, values in columns.items():
        column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    table_node.SetAndObserveTable(table)
    table_node.SetUseColumnTitleAsColumnHeader(True)
