"""Folders of labelled cases: finding them, checking them, and splitting them by subject."""

from .checks import Dataset, read_dataset

__all__ = ["Dataset", "read_dataset"]
