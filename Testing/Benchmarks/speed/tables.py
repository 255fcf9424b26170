"""Markdown tables, printed a row at a time."""

TIMING = ["Cold", "Warm", "Peak memory"]


def start(title, *headings):
    print(f"\n### {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def duration(time_s):
    if time_s is None:
        return ""
    return f"{1000 * time_s:.0f} ms" if time_s < 1 else f"{time_s:.3g} s"


def memory(peak_gb):
    return f"{peak_gb:.2f} GB"


def cells(timing):
    """Those under `TIMING`."""
    return [duration(timing.cold_s), duration(timing.warm_s), memory(timing.peak_gb)]
