"""`catheterseg agreement`: how far the readers of a folder agree, and where they do not."""

from argparse import Namespace

from ..annotation.agreement import compare_readers, summarise
from ..annotation.agreement_files import PAIRS_TABLE, write_agreement
from .console import progress_bar

_WORST_COUNT = 5


def run(arguments: Namespace) -> int:
    """Write the tables, and print each pair of readers and the worst cases."""
    with progress_bar() as progress:
        pairs = compare_readers(arguments.folder, progress)
    write_agreement(pairs, arguments.output)
    for each in summarise(pairs):
        print(
            f"{each.reader_a} and {each.reader_b}: {each.cases} case(s), {each.frames} frame(s), "
            f"{each.independent_frames} of them read blind\n"
            f"  Presence {each.presence_agreement:.0%} (kappa {_show(each.presence_kappa)}), "
            f"mean Dice {_show(each.mean_dice)}, "
            f"median tip distance {_show(each.median_tip_distance_mm)} mm"
        )
    print("Worst first:")
    for pair in pairs[:_WORST_COUNT]:
        print(
            f"  {pair.case}, frame {pair.frame}: {pair.reader_a} {pair.instruments_a} and "
            f"{pair.reader_b} {pair.instruments_b} instrument(s), Dice {_show(pair.dice)}, "
            f"tips {_show(pair.tip_distance_mm)} mm apart"
        )
    print(f"Table: {arguments.output / PAIRS_TABLE}")
    return 0


def _show(figure: float | None) -> str:
    return "n/a" if figure is None else f"{figure:.2f}"
