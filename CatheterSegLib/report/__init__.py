"""What a user takes away: a page for each recording, and one table of measurements for a run.

It needs nothing that Slicer lacks.
"""

from .files import check_replaceable, is_current, write_report
from .table import TABLE_NAME

__all__ = ["TABLE_NAME", "check_replaceable", "is_current", "write_report"]
