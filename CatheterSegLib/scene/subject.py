"""The chosen instrument in the frame on show, and what can be measured from it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.result import Instrument
from ..core.volume import Volume
from ..guidance import GreyScale
from ..report.findings import Measured
from ..utils.errors import InputError
from .frames import Frames
from .inputs import view_of_node
from .nodes import Node, from_world, placed_points, to_world


@dataclass(frozen=True, eq=False)
class Subject:
    """It holds only until the scene next changes."""

    volume_node: Node
    instrument: Instrument | None
    target_node: Node | None

    @cached_property
    def echo(self) -> Volume | None:
        """The frame's voxels, if it has any that can be used."""
        with suppress(InputError):
            return view_of_node(self.volume_node)
        return None

    @cached_property
    def grey(self) -> GreyScale:
        """The frame's."""
        assert self.echo
        return GreyScale.of(self.echo)

    @cached_property
    def target_ras(self) -> np.ndarray | None:
        """In the volume's own coordinates."""
        targets = placed_points(self.target_node, world=True)
        return from_world(targets[0], self.volume_node) if len(targets) else None

    @cached_property
    def measured(self) -> Measured | None:
        """As a report would have it."""
        if self.instrument is None or self.echo is None:
            return None
        index = Frames(self.volume_node).index
        return Measured.of(index, self.instrument, (self.echo, self.grey), self.target_ras)

    @cached_property
    def state(self) -> tuple:
        """It changes with the echo, its place in the world, the curve and the target."""
        node, each, target_ras = self.volume_node, self.instrument, self.target_ras
        image, pose = node.GetImageData(), to_world(np.eye(4, 3), node).tobytes()
        curve = each and (each.label, each.centreline_ras.tobytes(), each.is_bridged)
        marks = each and each.tip_is_out_of_view, target_ras is not None and target_ras.tobytes()
        return node, node.GetMTime(), image and image.GetMTime(), pose, curve, marks
