"""The case layout: `NAME.nrrd`, with its truth in `NAME.seg.nrrd`, `NAME.mrk.json` or both."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.case import Case
from ..core.volume import Volume
from ..utils.errors import InputError
from .labels import LabelFile, Legend
from .markups import read_curves, write_curves
from .segmentations import write_segmentation
from .volumes import VOLUME_SUFFIXES, read_volume, write_volume

MASK_SUFFIX = ".seg.nrrd"
CURVES_SUFFIX = ".mrk.json"
REVIEW_FOLDER = "review"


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
    fingerprint: str = ""
    """The same for any copy of its image."""
    truth_digest: str = ""
    has_instrument: bool = True

    @classmethod
    def beside(cls, volume_path: Path) -> "CaseFiles":
        """A volume, with whatever truth lies beside it."""
        name = case_name(volume_path)
        mask, curves = (p if p.exists() else None for p in truth_paths(volume_path.parent, name))
        return cls(name, volume_path, mask, curves, group=name)

    def read(self) -> Case:
        """Read the volume and its truth."""
        return self.on(read_volume(self.volume))

    def on(self, volume: Volume) -> Case:
        """The mask and the curves, for a volume that is already read."""
        mask = LabelFile(self.mask, self.legend).mask_on(volume) if self.mask else None
        return Case(volume, mask, read_curves(self.curves) if self.curves else None)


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
        if path.name.lower().endswith(VOLUME_SUFFIXES)
        and not (is_mask_file(path) or path.name.startswith("."))
    )


def read_case(volume_path: Path) -> Case:
    """Read a volume and the truth beside it."""
    return CaseFiles.beside(volume_path).read()


def write_case(case: Case, folder: Path, name: str) -> None:
    """Write a new case. The volume comes last, so it is never seen without its truth."""
    volume_path = folder / f"{name}.nrrd"
    mask_path, curves_path = truth_paths(folder, name)
    for path in (volume_path, mask_path, curves_path):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another folder or another seed.")
    if case.mask is not None:
        labels = range(1, int(case.mask.max()) + 1)
        write_segmentation(case.volume.with_voxels(case.mask), labels, mask_path)
    if case.centrelines_ras is not None:
        write_curves(case.centrelines_ras, curves_path)
    write_volume(case.volume, volume_path)


def truth_paths(folder: Path, name: str) -> tuple[Path, Path]:
    """Where the mask and the curves of this name belong."""
    return folder / f"{name}{MASK_SUFFIX}", folder / f"{name}{CURVES_SUFFIX}"


def originals_path(folder: Path, name: str) -> Path:
    """Where a review keeps the truth that a case had before. It exists once one was accepted."""
    return folder / REVIEW_FOLDER / "originals" / name
