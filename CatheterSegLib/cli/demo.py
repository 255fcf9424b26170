"""`catheterseg demo`: one simulated volume, from start to picture."""

from argparse import Namespace
from time import perf_counter

from ..evaluation.metrics import score_case
from ..evaluation.pictures import write_picture
from ..inference.pipeline import segment
from ..io.cases import read_case
from ..io.results import check_replaceable, write_result
from ..io.volumes import write_volume
from ..utils.errors import InputError
from ..utils.lazy import Lazy
from ..utils.resources import SAMPLE_PATH
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Segment the sample or a newly simulated volume, and write the result and a picture."""
    folder, name = arguments.output, "simulated_demo"
    volume_path, picture_path = folder / f"{name}.nrrd", folder / f"{name}.png"
    check_replaceable(folder, name)
    for path in (volume_path, picture_path):
        if path.exists() and not (folder / f"{name}.json").exists():
            raise InputError(f"{path} is not from an earlier demo. Choose another output folder.")
    if arguments.seed is None:
        case = read_case(SAMPLE_PATH)
    else:
        case = Lazy("simulation:demo_case")(arguments.seed, arguments.device)
    start_s = perf_counter()
    with progress_bar() as progress:
        result = segment(case.volume, device=arguments.device, progress=progress)
    elapsed_s = perf_counter() - start_s

    size = " x ".join(map(str, case.volume.voxels.shape[::-1]))
    device = result.provenance["settings"]["device"]
    print(f"Segmented a simulated volume of {size} voxels in {elapsed_s:.1f} s on {device}.")
    print(result.summary())
    scores = score_case(result, case)
    if scores.tip_error_mm is not None:
        dice = "" if scores.dice is None else f"Dice {scores.dice:.2f}, "
        print(f"Against the truth: {dice}tip error {scores.tip_error_mm:.1f} mm")
    write_result(result, folder, name)
    write_volume(case.volume, volume_path)
    write_picture(case.volume, result, picture_path)
    print(f"Picture: {picture_path} (the volume and the result are beside it)")
    return 0
