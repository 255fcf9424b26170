"""The routine that writes a report of the result on show."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from slicer.i18n import tr as _

from ..core.recording import Recording
from ..utils.errors import InputError
from ..worker import tasks
from ..worker.runner import Part, Routine
from .editor import Editor
from .frames import Frames
from .inputs import view_of_node, volume_from_node


def writing_report(editor: Editor, target_ras: np.ndarray | None, path: Path) -> Routine:
    """Of a whole loop if every frame has a result, or else of the frame on show."""
    nodes, drafts = editor.nodes, editor.drafts()
    frames, names = Frames(nodes.volume_node), nodes.frames.names
    if len(names) > 1 and all(map(nodes.record, names)):
        items = (frames.item(nodes.volume_node, name, exact=False) for name in names)
        # Only the proxy changes while the worker is sent them.
        volumes = [(volume_from_node if i is nodes.volume_node else view_of_node)(i) for i in items]
        recording = Recording(volumes, frames.times_s)
    elif nodes.record():
        recording, drafts = Recording([volume_from_node(nodes.volume_node)]), [editor.draft]
    else:
        raise InputError(_("Segment the volume first."))
    marked = [
        replace(each, provenance={**each.provenance, "is_corrected": bool(each.corrected_labels)})
        for each in drafts
    ]
    return (yield Part(partial(tasks.report, recording, marked, target_ras, path)))
