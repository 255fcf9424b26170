"""`catheterseg export`: labelled cases, for another trainer or an archive."""

from argparse import Namespace

from ..dataset.splits import count_groups
from ..export.cases import export_cases
from .cases import read_cases
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Check all the cases, and then write them."""
    with progress_bar() as progress:
        cases = read_cases(arguments, progress)
        export_cases(cases, arguments.output, arguments.format, progress)
    print(f"Wrote {len(cases)} case(s) of {count_groups(cases)} group(s) to {arguments.output}")
    if (arguments.output / "splits_final.json").exists():
        print("Copy splits_final.json to nnU-Net's preprocessed folder, so no fold parts a group.")
    return 0
