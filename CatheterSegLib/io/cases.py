"""The case layout: `NAME.nrrd`, with its truth in `NAME.seg.nrrd`, `NAME.mrk.json` or both.

The truth of a cine loop is in a folder `NAME`, as `frame_0000.seg.nrrd` and so on.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..core.case import Case
from ..core.recording import Recording
from ..core.result import control_points
from ..core.volume import Volume
from ..utils.errors import InputError
from .atomic import atomically, write_json
from .labels import LabelFile, Legend
from .markups import Curve, MarkupsFile, write_markups
from .segmentations import write_segmentation
from .signatures import BEAMS_FORMAT_VERSION, geometry_path
from .volumes import VOLUME_SUFFIXES, is_beam_array, read_recording, write_volume

MASK_SUFFIX = ".seg.nrrd"
CURVES_SUFFIX = ".mrk.json"
REVIEW_FOLDER = "review"
_FRAME_TRUTH = re.compile(r"frame_(\d{4,})\.(seg\.nrrd|mrk\.json)")


@dataclass(frozen=True)
class CaseFiles:
    """The files of a case, and what a data set's checks found out about it."""

    name: str
    volume: Path
    mask: Path | None
    curves: Path | None
    legend: Legend = field(default_factory=Legend)
    group: str = ""
    """Its subject. Cases of one group are never split up, nor counted as independent."""
    is_group_guessed: bool = False
    """It was put with another case because the two look like frames of one recording."""
    fingerprint: str = ""
    """The same for any copy of its image."""
    truth_digest: str = ""
    has_instrument: bool = True
    frame: int | None = None
    """Its index, if the volume's file is a cine loop."""

    @classmethod
    def beside(cls, volume_path: Path) -> "CaseFiles":
        """A volume, with whatever truth lies beside it."""
        name = case_name(volume_path)
        mask, curves = (p if p.exists() else None for p in truth_paths(volume_path.parent, name))
        return cls(name, volume_path, mask, curves, group=name)

    @classmethod
    def all_in(cls, volume_path: Path) -> list["CaseFiles"]:
        """The frames of a cine loop that have truth, as one group. Or else the volume alone."""
        folder, name = volume_path.parent, case_name(volume_path)
        files = truth_files_of(folder, name)
        matches = filter(
            None, (_FRAME_TRUTH.fullmatch(path.name) for path in files if path.parent != folder)
        )
        cases = []
        for frame in sorted({int(match[1]) for match in matches}):
            own = f"{name}/{frame_name(frame)}"
            mask, curves = (p if p.exists() else None for p in truth_paths(folder, own))
            cases.append(cls(own, volume_path, mask, curves, group=name, frame=frame))
        return cases or [cls.beside(volume_path)]

    def read(self) -> Case:
        """Read the volume and its truth."""
        return self.on(self.read_volume())

    def read_volume(self) -> Volume:
        """Read the volume alone."""
        if self.frame is None:
            frames = open_case_recording(self.volume).frames
            if len(frames) == 1:
                return frames[0]
            raise InputError(
                f"{self.volume} is a cine loop, and none of its frames has truth. "
                f"Review it, or put {self.name}/{frame_name(0)}{CURVES_SUFFIX} and so on beside it."
            )
        frames = _open_loop(self.volume, self.volume.stat().st_mtime_ns)
        if self.frame >= len(frames):
            raise InputError(f"'{self.name}' is past the last frame of {self.volume}.")
        return frames[self.frame]

    def on(self, volume: Volume) -> Case:
        """The mask and the curves, for a volume that is already read."""
        mask = None
        if self.mask:
            mask = LabelFile(self.mask, self.legend).mask_on(volume, self.volume.name)
        if not self.curves:
            return Case(volume, mask, None)
        curves = MarkupsFile(self.curves, self.legend.wanted).curves
        return Case(
            volume,
            mask,
            tuple(curve.points_ras for curve in curves),
            frozenset(n for n, curve in enumerate(curves) if curve.tip_is_out_of_view),
            {n: curve.unseen_mm for n, curve in enumerate(curves) if curve.unseen_mm},
        )


def frame_name(index: int) -> str:
    """What the result or the truth of a frame is named, in its recording's folder."""
    return f"frame_{index:04}"


def case_name(volume_path: Path) -> str:
    """A file's name without its suffix, also if that is `.nii.gz`."""
    is_compressed = volume_path.suffix.lower() == ".gz"
    return Path(volume_path.stem).stem if is_compressed else volume_path.stem


def is_mask_file(path: Path) -> bool:
    """Whether it is named as Slicer names a segmentation."""
    return path.name.lower().endswith(MASK_SUFFIX)


def volumes_in(folder: Path) -> list[Path]:
    """The volume files directly in a folder, without masks and hidden files."""
    return sorted(
        path
        for path in folder.iterdir()
        if (path.name.lower().endswith(VOLUME_SUFFIXES) or is_beam_array(path))
        and not (is_mask_file(path) or path.name.startswith("."))
    )


def open_case_recording(path: Path) -> Recording:
    """Truth is placed on the grid that the file states, so even a default of 1 mm stands."""
    return read_recording(path, trust_1_mm=True)


def read_case(volume_path: Path) -> Case:
    """Read a volume and the truth beside it."""
    return CaseFiles.beside(volume_path).read()


def write_case(case: Case, folder: Path, name: str) -> None:
    """Write a new case. The volume comes last, so it is never seen without its truth."""
    volume_path = folder / f"{name}.nrrd"
    _write_new_truth(case, folder, name, [volume_path])
    write_volume(case.volume, volume_path)


def write_beam_case(
    samples: np.ndarray, geometry: Mapping[str, object], truth: Case, folder: Path, name: str
) -> None:
    """Write a new case in beam space: `NAME.npy`, `NAME.beams.json` and the truth."""
    array_path = folder / f"{name}.npy"
    _write_new_truth(truth, folder, name, [array_path, geometry_path(array_path)])
    write_json({"format_version": BEAMS_FORMAT_VERSION, **geometry}, geometry_path(array_path))
    with atomically(array_path) as draft:
        np.save(draft, samples)


def _write_new_truth(case: Case, folder: Path, name: str, to_follow: list[Path]) -> None:
    mask_path, curves_path = truth_paths(folder, name)
    for path in (*to_follow, mask_path, curves_path):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another folder or another seed.")
    if case.mask is not None:
        labels = range(1, int(case.mask.max()) + 1)
        write_segmentation(case.volume.with_voxels(case.mask), labels, mask_path)
    if case.centrelines_ras is not None:
        write_markups(curves_of(case), curves_path)


def curves_of(case: Case) -> list[Curve]:
    """The centrelines of a case, with what is known of them, as they are written."""
    return [
        Curve(control_points(line), n + 1, case.unseen_mm.get(n, ()), n in case.tips_out_of_view)
        for n, line in enumerate(case.centrelines_ras or ())
    ]


def truth_paths(folder: Path, name: str) -> tuple[Path, Path]:
    """Where the mask and the curves of this name belong."""
    return folder / f"{name}{MASK_SUFFIX}", folder / f"{name}{CURVES_SUFFIX}"


def truth_names(name: str, frame_count: int) -> list[str]:
    """For each frame of a case, the name of its truth, as a path from the case's folder."""
    return [f"{name}/{frame_name(n)}" for n in range(frame_count)] if frame_count > 1 else [name]


def truth_files_of(folder: Path, name: str) -> list[Path]:
    """All files of a case's truth that exist, whether it is one volume or a cine loop."""
    own = sorted((folder / name).iterdir()) if (folder / name).is_dir() else []
    of_frames = [path for path in own if _FRAME_TRUTH.fullmatch(path.name)]
    return [*filter(Path.exists, truth_paths(folder, name)), *of_frames]


def originals_path(folder: Path, name: str) -> Path:
    """Where a review of format 1 kept the truth from before the first verdict on a case."""
    return folder / REVIEW_FOLDER / "originals" / name


@lru_cache(maxsize=1)
def _open_loop(path: Path, _modified_ns: int) -> Sequence[Volume]:
    """Kept open, so that its frames are unpacked once as they are read in turn."""
    return open_case_recording(path).frames
