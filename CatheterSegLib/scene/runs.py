"""The routines that segment a volume or a sequence. Nothing is written until the worker is done."""

from functools import partial
from uuid import uuid4

from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..utils.errors import CatheterSegError, InputError
from ..worker import tasks
from ..worker.runner import Part, Routine
from .frames import Frame, Frames
from .inputs import view_of_node, volume_from_node
from .masks import mask_class
from .nodes import Node, is_present
from .outputs import ResultNodes

_SEARCH_FRACTION = 0.95


def into_new_nodes(volume_node: Node, options: tasks.Options, output: str) -> Routine:
    """Returns a `SceneResult`. Earlier results are left as they are."""
    mask_class(output)
    volume = volume_from_node(volume_node)
    frame = Frames(volume_node).current
    draft = yield Part(partial(tasks.find, volume, options))
    check_present(volume_node)
    nodes = ResultNodes.add(volume_node, output)
    nodes.write(draft, frame)
    return nodes.as_scene_result(draft)


def this_frame(
    volume_node: Node, options: tasks.Options, output: str, *, replace_corrections: bool
) -> Routine:
    """Replaces the volume's result, or in a sequence that of the frame on show."""
    mask_class(output)
    volume = volume_from_node(volume_node)
    frame, nodes = Frames(volume_node).current, result_to_reuse(volume_node)
    if nodes and nodes.is_corrected() and not replace_corrections:
        raise InputError(_("The result has corrections, so it was kept."))
    before = nodes.read() if nodes else Draft.blank(volume)

    draft = yield Part(partial(tasks.find, volume, options))
    nodes = _nodes_for(volume_node, output)
    now = nodes.read(frame)
    if nodes.moved_curves(now, frame) or (
        now.corrected_labels and now.differences(before.signatures)
    ):
        raise CatheterSegError(_("The result was corrected during the run, so it was kept."))
    nodes.write(draft, frame)


class EveryFrame:
    """Tracks through a sequence, both ways. Frames with corrections are kept, and lead the rest."""

    def __init__(self, volume_node: Node, options: tasks.Options, output: str) -> None:
        self._volume_node, self._options, self._output = volume_node, options, output
        self.searched: list[Frame] = []
        self.is_stopping = False
        """Once this is set, it ends with the frames that it has."""
        self.error: CatheterSegError | None = None
        """What cut it short. The frames before that are written all the same."""

    def routine(self) -> Routine:
        """Raises an error only if no frame was finished."""
        node, run = self._volume_node, uuid4().hex
        mask_class(self._output)
        view_of_node(node)
        if not (frames := Frames(node)).is_sequence:
            raise InputError(_("'{}' is not a frame of a sequence.").format(node.GetName()))
        yield Part(partial(tasks.start_loop, run, self._options), 0, 0)
        try:
            yield from self._search(run, frames)
        except InputError as error:
            if not self.searched:
                raise
            self.error = error
        drafts = yield Part(partial(tasks.finish_loop, run, self._options), _SEARCH_FRACTION, 1)
        nodes = _nodes_for(node, self._output)
        for frame, draft in zip(self.searched, drafts, strict=True):
            check_present(node, frames.browser, nodes.mask_node)
            if not nodes.is_corrected(frame):
                nodes.write(draft, frame)
            yield Part(None, 1, name=_("Adding the frames"))

    def _search(self, run: str, frames: Frames) -> Routine:
        node, names = self._volume_node, frames.names
        earlier, fraction = result_to_reuse(node), _SEARCH_FRACTION / len(names)
        for index, frame in enumerate(names):
            check_present(node, frames.browser, frames.master)
            volume = volume_from_node(frames.item(node, frame, exact=False))
            corrected = None
            if earlier and earlier.is_usable and earlier.is_corrected(frame):
                corrected = earlier.read(frame).instruments
            task = partial(tasks.add_frame, run, volume, corrected)
            step = _("Frame {} of {}").format(index + 1, len(names))
            yield Part(task, index * fraction, (index + 1) * fraction, step)
            self.searched.append(frame)
            if self.is_stopping:
                return


def result_to_reuse(volume_node: Node) -> ResultNodes | None:
    """Not a live result on a sequence, which has one mask for all frames."""
    nodes = ResultNodes.latest(volume_node)
    return nodes if nodes and nodes.frames.is_sequence == Frames(volume_node).is_sequence else None


def check_present(*nodes: Node) -> None:
    """End the run if one of its nodes has left the scene."""
    if not all(map(is_present, nodes)):
        raise CatheterSegError(_("The run was stopped, because its data left the scene."))


def _nodes_for(volume_node: Node, output: str) -> ResultNodes:
    check_present(volume_node)
    nodes = result_to_reuse(volume_node) or ResultNodes.add(volume_node, output)
    nodes.change_output(output)
    return nodes
