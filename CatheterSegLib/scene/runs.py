"""The routines that segment a volume or a sequence. Nothing is written until the worker is done."""

from functools import partial
from uuid import uuid4

from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..utils.errors import CatheterSegError, InputError
from ..worker import tasks
from ..worker.runner import Part, Routine
from .frames import Frames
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


def every_frame(volume_node: Node, options: tasks.Options, output: str) -> Routine:
    """Frames with corrections are kept, and the frames after them go on from there."""
    mask_class(output)
    view_of_node(volume_node)
    frames, earlier = Frames(volume_node), result_to_reuse(volume_node)
    if not frames.is_sequence:
        raise InputError(_("'{}' is not a frame of a sequence.").format(volume_node.GetName()))
    run, names, drafts = uuid4().hex, frames.names, {}
    fraction = _SEARCH_FRACTION / len(names)
    for index, frame in enumerate(names):
        check_present(volume_node, frames.browser, frames.master)
        volume = volume_from_node(frames.item(volume_node, frame, exact=False))
        corrected = None
        if earlier and earlier.is_usable and earlier.is_corrected(frame):
            corrected = earlier.read(frame).instruments
        task = partial(tasks.track, run, volume, options, corrected)
        step = _("Frame {} of {}").format(index + 1, len(names))
        drafts[frame] = yield Part(task, index * fraction, (index + 1) * fraction, step)

    nodes = _nodes_for(volume_node, output)
    for frame, draft in drafts.items():
        check_present(volume_node, frames.browser, nodes.mask_node)
        if not nodes.is_corrected(frame):
            nodes.write(draft, frame)
        yield Part(None, _SEARCH_FRACTION, name=_("Adding the frames"))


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
