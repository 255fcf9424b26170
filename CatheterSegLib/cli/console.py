"""What the subcommands share: progress bars, messages and tables."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from tqdm import tqdm

from ..utils.progress import Progress

BAD_INPUT = 2
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def say(text: str, stream: TextIO) -> None:
    """Print around the progress bar. In a log, redrawing the bar would only add noise."""
    (tqdm.write if sys.stderr.isatty() else print)(text, file=stream)


def report(error: Exception) -> None:
    """Tell the user of an error, without a traceback."""
    say(f"catheterseg: {error}", sys.stderr)


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table with aligned columns. The first row holds the headings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (rows[0], ["-" * width for width in widths], *rows[1:])
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in lines)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr once work has taken a while. In a log file it is redrawn rarely."""
    delay_s, interval_s = (0.5, 0.1) if sys.stderr.isatty() else (10, 30)
    with tqdm(
        total=1, bar_format=_BAR, leave=False, delay=delay_s, mininterval=interval_s, miniters=0
    ) as bar:

        def show(done: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            if done < bar.n:
                bar.reset()
            bar.update(done - bar.n)

        yield show
